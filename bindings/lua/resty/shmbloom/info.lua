-- The members of struct shmbloom_info, as a table of plain Lua values.
local ffi = require("ffi")
local library = require("resty.shmbloom.library")

---@param field ffi.cdata*
---@return any
local function plain(field)
    local kind = field.type
    if kind == "SHMBLOOM_FIELD_FLAG" then
        return field.value.real ~= 0
    elseif kind == "SHMBLOOM_FIELD_TEXT" then
        return ffi.string(field.value.text)
    elseif kind == "SHMBLOOM_FIELD_RECORD" or kind == "SHMBLOOM_FIELD_LIST" then
        return {}
    end
    return kind ~= "SHMBLOOM_FIELD_NULL" and field.value.real or nil
end

---@param handle ffi.cdata*
---@return table<string, any>? info
---@return integer? code the library's error
return function(handle)
    local out = ffi.new("struct shmbloom_field *[1]")
    local count = library.shmbloom_describe(handle, "SHMBLOOM_LIST_MEMBERS", out, nil)
    if count < 0 then
        return nil, count
    end
    local fields, values = out[0], { [0] = {} }
    for i = 1, count - 1 do
        local field = fields[i]
        local parent = values[field.parent]
        values[i] = plain(field)
        parent[field.name ~= nil and ffi.string(field.name) or #parent + 1] = values[i]
    end
    library.shmbloom_fields_free(fields)
    return values[0]
end
