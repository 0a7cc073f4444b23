-- The options of create() as a struct shmbloom_options. The FFI would wrap a negative number and
-- cut a fraction without a word, so each value is vetted here; the library judges the rest.
local ffi = require("ffi")
local key = require("resty.shmbloom.key")
local library = require("resty.shmbloom.library")

---@class shmbloom.Type
---@field rule string
---@field read fun(value: any): any nil if the value breaks the rule

local KINDS = {
    growing = library.SHMBLOOM_GROWING,
    fixed = library.SHMBLOOM_FIXED,
    window = library.SHMBLOOM_WINDOW,
    counting = library.SHMBLOOM_COUNTING,
}

---@param rule string
---@param holds fun(value: any): any
---@param convert? fun(value: any): any
---@return shmbloom.Type
local function typed(rule, holds, convert)
    local function read(value)
        if not holds(value) then
            return nil
        end
        return convert and convert(value) or value
    end
    return { rule = rule, read = read }
end

---@param value any
---@return boolean
local function is_integer(value)
    return key.is_signed(value) or key.is_unsigned(value)
end

local count = typed("a whole number above 0", function(value)
    return is_integer(value) and value > 0
end)
local flag = typed("true or false", function(value) return type(value) == "boolean" end)
local account = typed("a name or a number, as a string", function(value)
    return type(value) == "string" and not value:find("\0", 1, true)
end)

---@type table<string, shmbloom.Type>
local TYPES = {
    capacity = count,
    error_rate = typed("between 1e-9 and 0.5 (1% is 0.01)", function(value)
        return type(value) == "number" and value >= 1e-9 and value <= 0.5
    end),
    kind = typed('"growing", "fixed", "window" or "counting"',
        function(value) return KINDS[value] end, function(value) return KINDS[value] end),
    max_bytes = count,
    window_ms = count,
    slices = typed("a whole number from 1 to 12", function(value)
        return count.read(value) and value <= 12
    end),
    no_refresh = flag,
    owner = account,
    group = account,
    -- Lua has no octal numbers: 0660 is 660.
    mode = typed('read and write bits as a string, such as "0660"', function(value)
        return type(value) == "string" and value:find("^0?[246][0246][0246]$")
    end, function(value) return tonumber(value, 8) end),
    fold_case = flag,
    seed = typed("a whole number", is_integer),
    journal_slots = count,
}

-- Each struct points into its options' strings, which the collector must leave meanwhile.
local anchors = setmetatable({}, { __mode = "k" }) -- luacheck: ignore 241

---@param options any
---@return ffi.cdata*?, string? error
return function(options)
    if type(options) ~= "table" or options.capacity == nil then
        return nil, "give the options as a table, with at least a capacity"
    end
    local struct = ffi.new("struct shmbloom_options")
    for option, given in pairs(options) do
        if not TYPES[option] then
            return nil, ("there is no option %q"):format(tostring(option))
        end
        local value = TYPES[option].read(given)
        if value == nil then
            return nil, ("%s must be %s"):format(option, TYPES[option].rule)
        end
        struct[option] = value
    end
    struct.has_seed = options.seed ~= nil
    anchors[struct] = options
    return struct
end
