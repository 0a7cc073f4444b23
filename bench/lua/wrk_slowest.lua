-- Ask for random stored keys, and print how long the slowest request took, in milliseconds.
-- The argument is the number of stored keys.
local stored

function init(args)
    stored = tonumber(args[1])
    io.write("started\n")
    io.flush()
end

function request()
    return wrk.format(nil, ("%s?id=key-%010d"):format(wrk.path, math.random(0, stored - 1)))
end

function done(summary, latency)
    local errors = summary.errors
    print(errors.status + errors.connect + errors.read + errors.write + errors.timeout,
        latency.max / 1000)
end
