-- Which Lua values are keys, besides strings. The library turns an integer into its decimal text:
-- tostring() would round it, or append "ULL".
local ffi = require("ffi")

local abs, floor, istype, type = math.abs, math.floor, ffi.istype, type
local int64, uint64 = ffi.typeof("int64_t"), ffi.typeof("uint64_t")

-- 2^53 itself may be what is left of 2^53 + 1.
local LARGEST_EXACT = 2 ^ 53 - 1

---@alias shmbloom.Key string|integer|ffi.cdata*

local key = {}

---Whether the value is an integer to pass as an int64_t.
---@param value any
---@return boolean
function key.is_signed(value)
    if type(value) == "number" then
        return floor(value) == value and abs(value) <= LARGEST_EXACT
    end
    return istype(int64, value)
end

---@param value any
---@return boolean
function key.is_unsigned(value)
    return istype(uint64, value)
end

---Why a value is no key.
---@param value any
---@return string
function key.refusal(value)
    if type(value) ~= "number" then
        return "a key must be a string, a whole number or a 64-bit integer, not " .. type(value)
    elseif floor(value) ~= value then
        return ("the key %.17g is not a whole number"):format(value)
    end
    return ("the key %.17g is too large to be exact; pass a string or a 64-bit integer")
        :format(value)
end

return key
