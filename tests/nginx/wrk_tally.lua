-- Ask in turn for stored keys and for others, and print as JSON how often each status came back.
-- The argument is the number of stored keys.
local thread, stored
local sent = 0

function setup(only_thread)
    thread = only_thread
end

function init(args)
    stored = tonumber(args[1])
    rawset(_G, "statuses", {}) -- done() runs in another Lua state, and can fetch only globals
end

function request()
    sent = sent + 1
    local path = sent % 2 == 0 and "/stored?id=key-" or "/other?id=other-"
    return wrk.format(nil, path .. math.random(0, stored - 1))
end

function response(status)
    local statuses = rawget(_G, "statuses")
    statuses[status] = (statuses[status] or 0) + 1
end

function done(summary)
    local errors = summary.errors
    io.write(('{"failed": %d'):format(errors.connect + errors.read + errors.write + errors.timeout))
    for status, count in pairs(thread:get("statuses")) do
        io.write((', "%d": %d'):format(status, count))
    end
    io.write("}\n")
end
