-- Load /guard and /plain in turns of a few milliseconds, so that noise falls on both alike, and
-- print the requests per second of each. The arguments are a file of keys and the pipeline's depth.
local clock = require("clock")

local TURN_NS = 20e6
local PATHS = { "/guard?id=", "/plain?id=" }

local thread, depth
local requests = { {}, {} }
local turn, turn_began, sent_in_turn, position = 1, nil, 0, 0

function setup(only_thread)
    thread = only_thread
end

function init(args)
    depth = tonumber(args[2])
    local keys = {}
    for key in io.lines(args[1]) do
        keys[#keys + 1] = key
    end
    local head, tail = wrk.format(nil, "PATH"):match("(.*)PATH(.*)")
    for first = 1, #keys - depth + 1, depth do
        for side, path in ipairs(PATHS) do
            local joined = table.concat(keys, tail .. head .. path, first, first + depth - 1)
            table.insert(requests[side], head .. path .. joined .. tail)
        end
    end
    -- done() runs in another Lua state, and can fetch only globals.
    rawset(_G, "sent", { 0, 0 })
    rawset(_G, "spent_ns", { 0, 0 })
    collectgarbage()
end

local function end_turn(now)
    local sent, spent_ns = rawget(_G, "sent"), rawget(_G, "spent_ns")
    sent[turn], spent_ns[turn] = sent[turn] + sent_in_turn, spent_ns[turn] + now - turn_began
    turn, turn_began, sent_in_turn = 3 - turn, now, 0
end

-- wrk calls this whenever a connection has all its replies, so its rate is the server's.
function request()
    local now = clock()
    turn_began = turn_began or now
    if now - turn_began >= TURN_NS then
        end_turn(now)
    end
    sent_in_turn = sent_in_turn + depth
    position = position % #requests[turn] + 1
    return requests[turn][position]
end

function done(summary)
    local sent, spent_ns, errors = thread:get("sent"), thread:get("spent_ns"), summary.errors
    print(errors.status + errors.connect + errors.read + errors.write + errors.timeout,
        sent[1] / spent_ns[1] * 1e9, sent[2] / spent_ns[2] * 1e9)
end
