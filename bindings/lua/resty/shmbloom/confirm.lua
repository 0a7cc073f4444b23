-- Confirming the misses of a followed filter inside nginx, where a worker must never block. The
-- request sleeps between polls. The library ends the polling at the filter's timeout.
local ffi = require("ffi")
local batch = require("resty.shmbloom.batch")
local library = require("resty.shmbloom.library")

local POLL_SECONDS = 0.001 -- nginx's timers have no finer step

-- The phases that allow ngx.sleep.
local SLEEPING_PHASES = {
    server_rewrite = true, rewrite = true, access = true, precontent = true, content = true,
    timer = true, preread = true, ssl_cert = true, ssl_client_hello = true,
    ssl_session_fetch = true,
}

---Even in those phases, nothing can yield in a function that C has called, as require() and gsub()
---do. ngx.sleep would fail there with its timer set, and nginx removes coroutine.isyieldable.
---@return boolean
local function is_called_from_c()
    for level = 2, math.huge do
        local frame = debug.getinfo(level, "Sf")
        if not frame or (frame.what == "C" and frame.func ~= pcall and frame.func ~= xpcall) then
            return frame ~= nil
        end
    end
end

---@generic T
---@param handle ffi.cdata*
---@param misses shmbloom.Key[] an array that no one else holds, and so cannot change in a sleep
---@param meanings table<integer, T> of each answer
---@return T[]
return function(handle, misses, meanings)
    local packed = batch.pack_to_keep(misses)
    if SLEEPING_PHASES[ngx.get_phase()] and not is_called_from_c() then
        local ticket = ffi.new("struct shmbloom_ticket")
        repeat
            local is_final = library.shmbloom_try_check(handle, packed.keys, packed.count,
                packed.results, ticket)
        until is_final or not pcall(ngx.sleep, POLL_SECONDS)
    else -- the follower is not asked, since its answer would be of no use
        ffi.fill(packed.results, packed.count, library.SHMBLOOM_UNKNOWN)
    end
    return (batch.unpack(packed, meanings))
end
