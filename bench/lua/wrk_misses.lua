-- Ask for keys that no table has, and print the requests per second.
function request()
    return wrk.format(nil, ("%s?id=none-%010d"):format(wrk.path, math.random(0, 1e9)))
end

function done(summary)
    local errors = summary.errors
    local found = summary.requests - errors.status
    print(found + errors.connect + errors.read + errors.write + errors.timeout,
        summary.requests / summary.duration * 1e6)
end
