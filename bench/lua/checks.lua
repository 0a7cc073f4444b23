-- Runs inside nginx: times a pass over the keys, in the filter or in a shared dictionary.
local clock = require("clock")
local shmbloom = require("resty.shmbloom")

local BATCH_KEYS = 100

local filter
local dictionary = ngx.shared.keys
local sets = {}

---@param prefix string
---@param count integer
---@return { keys: string[], batches: string[][] }
local function make_set(prefix, count)
    local keys, batches = {}, {}
    for i = 1, count do
        keys[i] = ("%s-%010d"):format(prefix, i - 1)
    end
    for first = 1, count, BATCH_KEYS do
        batches[#batches + 1] = { unpack(keys, first, first + BATCH_KEYS - 1) }
    end
    return { keys = keys, batches = batches }
end

-- Each returns how many of the keys it found. They share no loop, so each gets its own JIT trace.
local passes = {}

function passes.single(set)
    local found, keys = 0, set.keys
    for i = 1, #keys do
        if filter:might_contain(keys[i]) then
            found = found + 1
        end
    end
    return found
end

function passes.batch(set)
    local found = 0
    for _, keys in ipairs(set.batches) do
        local answers = filter:might_contain_many(keys)
        for i = 1, #answers do
            if answers[i] then
                found = found + 1
            end
        end
    end
    return found
end

function passes.dictionary(set)
    local found, keys = 0, set.keys
    for i = 1, #keys do
        if dictionary:get(keys[i]) then
            found = found + 1
        end
    end
    return found
end

local checks = {}

---@param name string of a filter that holds the stored keys already
---@param count integer
function checks.prepare(name, count)
    filter = assert(shmbloom.open(name))
    sets.stored, sets.other = make_set("key", count), make_set("not", count)
    for _, key in ipairs(sets.stored.keys) do
        assert(dictionary:safe_set(key, true))
    end
end

---Reply with the nanoseconds per key, the share found, and the dictionary's bytes in use.
function checks.serve()
    local set = sets[ngx.var.arg_keys]
    local began = clock()
    local found = passes[ngx.var.arg_pass](set)
    local took_ns = clock() - began
    ngx.say(took_ns / #set.keys, " ", found / #set.keys, " ",
        dictionary:capacity() - dictionary:free_space())
end

return checks
