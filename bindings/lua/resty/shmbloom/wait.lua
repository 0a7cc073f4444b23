-- Waiting for the other hosts without blocking nginx's event loop.
--
-- Repeating shmbloom_wait() with no timeout would not do: each call waits for every add so far, so
-- on a busy host none need ever succeed. One call asks for a confirmation, and the position that it
-- asked for is then watched.
local ffi = require("ffi")
local library = require("resty.shmbloom.library")

local ETIMEDOUT = 110
local POLL_SECONDS = 0.001

---@param replica ffi.cdata*
---@param timeout_ms number
---@return integer errno
---@return string? error if this phase may not sleep
local function watch(replica, timeout_ms)
    local state = ffi.new("struct shmbloom_replica_state")
    local errno = library.shmbloom_replica_get(replica, state)
    local position, left_seconds = state.awaited, timeout_ms / 1000
    ngx.update_time()
    while errno == 0 and state.confirmed < position do
        if left_seconds <= 0 then
            return -ETIMEDOUT
        end
        local before = ngx.now()
        local slept, err = pcall(ngx.sleep, POLL_SECONDS)
        if not slept then
            return -ETIMEDOUT, "cannot wait here: " .. err
        end
        left_seconds = left_seconds - math.max(ngx.now() - before, POLL_SECONDS)
        errno = library.shmbloom_replica_get(replica, state)
    end
    return errno
end

---@param handle ffi.cdata*
---@param timeout_ms number
---@return integer errno
---@return string? error that says more than the errno
return function(handle, timeout_ms)
    if not (ngx and ngx.sleep) then
        return library.shmbloom_wait(handle, timeout_ms)
    end
    local errno = library.shmbloom_wait(handle, 0)
    if errno ~= -ETIMEDOUT then
        return errno
    end
    local out = ffi.new("struct shmbloom_replica *[1]")
    errno = library.shmbloom_replica_open(out, handle)
    if errno < 0 then
        return errno
    end
    -- The collector closes it if nginx ends the request in mid-sleep.
    local replica = ffi.gc(out[0], library.shmbloom_replica_close)
    local err
    errno, err = watch(replica, timeout_ms)
    library.shmbloom_replica_close(ffi.gc(replica, nil))
    return errno, err
end
