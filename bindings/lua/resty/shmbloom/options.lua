-- The options of create(), set through the library's table. The library holds each value to its
-- limits. Its type is checked here, since the FFI would cut a fraction without a word.
local ffi = require("ffi")
local key = require("resty.shmbloom.key")
local library = require("resty.shmbloom.library")

local EINVAL = 22
local SPELLING = "SHMBLOOM_SPELL_C"
local LARGEST_SIGNED = 0x7fffffffffffffffULL

---A struct shmbloom_value as a table, or nil if the Lua value does not suit the option's type.
---@param kind ffi.cdata* an enum shmbloom_option_type
---@param given any
---@return table<string, any>?
local function value_of(kind, given)
    local is_integer = key.is_signed(given) or key.is_unsigned(given)
    local text = type(given) == "string" and not given:find("\0", 1, true) and given
    if kind == "SHMBLOOM_OPTION_FLAG" then
        return type(given) == "boolean" and { integer = given and 1 or 0 } or nil
    elseif kind == "SHMBLOOM_OPTION_MODE" then -- a string, since Lua reads 0660 as 660
        return text and text:find("^0?[0-7][0-7][0-7]$") and { integer = tonumber(text, 8) } or nil
    elseif kind == "SHMBLOOM_OPTION_ACCOUNT" or kind == "SHMBLOOM_OPTION_CHOICE"
        or kind == "SHMBLOOM_OPTION_TEXT" then
        return text and { text = text } or nil
    elseif kind == "SHMBLOOM_OPTION_SEED" then
        return is_integer and { integer = given } or nil
    elseif kind == "SHMBLOOM_OPTION_COUNT" or kind == "SHMBLOOM_OPTION_BYTES" then
        local is_huge = key.is_unsigned(given) and given > LARGEST_SIGNED
        return is_integer and { integer = is_huge and LARGEST_SIGNED or given } or nil
    end
    return (is_integer or type(given) == "number") and { real = tonumber(given) } or nil
end

---@param struct ffi.cdata*
---@param name any
---@param given any
---@return string? error
local function set(struct, name, given)
    local option = type(name) == "string" and not name:find("\0", 1, true)
        and library.shmbloom_option_find(SPELLING, name, library.SHMBLOOM_TAKEN_BY_CREATE) or nil
    if option == nil then
        return ("there is no option %q"):format(tostring(name))
    end
    local value = value_of(option.type, given)
    local code = value and
        library.shmbloom_option_set(struct, option, ffi.new("struct shmbloom_value", value))
    if code and code ~= 0 and code ~= -EINVAL then
        return name .. " contradicts another option"
    elseif code ~= 0 then
        local limits = library.shmbloom_option_limits(option)
        local is_text = option.type == "SHMBLOOM_OPTION_MODE"
            or option.type == "SHMBLOOM_OPTION_ACCOUNT" or option.type == "SHMBLOOM_OPTION_TEXT"
        return ("%s must be %s%s"):format(name, ffi.string(limits.text),
            is_text and ", as a string" or "")
    end
end

-- Each result is a pointer into memory that points into the options' strings. The collector must
-- leave both for as long as the pointer lives.
local anchors = setmetatable({}, { __mode = "k" }) -- luacheck: ignore 241

---@param options any
---@return ffi.cdata*? struct a struct shmbloom_options *
---@return string? error
return function(options)
    if type(options) ~= "table" or options.capacity == nil then
        return nil, "give the options as a table, with at least a capacity"
    end
    local memory = ffi.new("uint64_t[?]", library.shmbloom_options_size() / 8)
    local struct = ffi.cast("struct shmbloom_rebuild_options *", memory)
    local result = ffi.cast("struct shmbloom_options *", memory)
    anchors[result] = { memory, options }
    for name, given in pairs(options) do
        local err = set(struct, name, given)
        if err then
            return nil, err
        end
    end
    local conflict = library.shmbloom_options_conflict(struct, SPELLING)
    if conflict.text[0] ~= 0 then
        return nil, ffi.string(conflict.text)
    end
    return result
end
