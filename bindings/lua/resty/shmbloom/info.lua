-- struct shmbloom_info as a table of plain Lua values.
local ffi = require("ffi")
local library = require("resty.shmbloom.library")

local FILTER_FIELDS = {
    "kind", "state", "epoch", "capacity", "count", "error_rate", "estimated_error_rate",
    "over_capacity", "fold_case", "rebuilding", "filter_bytes", "segment_bytes", "journal_slots",
    "journal_reach_ms", "owner", "group", "mode", "rebuilds", "over_capacity_cause", "max_bytes",
    "spare_bytes", "window_ms", "removes_ignored_ms", "slices", "no_refresh", "grown",
    "last_attempt_error", "last_attempt_problem", "false_positives", "replicated", "age_ms",
    "archive_bytes", "missed_keys", "unsure_for_ms", "misses_a_writer", "journal_is_whole",
    "is_loaded", "is_served", "serve_is_alive",
}
local REBUILD_FIELDS = { "age_ms", "took_ms", "keys", "carried_adds" }
local LAYER_FIELDS = {
    "capacity", "count", "bytes", "idle_ms", "fill", "estimated_error_rate", "lines_per_key",
    "kept", "expired",
}

---@param struct ffi.cdata*
---@param fields string[]
---@return table<string, any>
local function copy(struct, fields)
    local plain = {}
    for _, field in ipairs(fields) do
        local value = struct[field]
        if ffi.istype("const char *", value) then
            value = value ~= nil and ffi.string(value) or nil
        elseif type(value) == "cdata" then
            value = tonumber(value)
        end
        plain[field] = value
    end
    return plain
end

---@param struct ffi.cdata*
---@return table<string, any>
return function(struct)
    local info = copy(struct, FILTER_FIELDS)
    if info.rebuilds > 0 then
        info.last_rebuild = copy(struct.last_rebuild, REBUILD_FIELDS)
    end
    info.answers = {
        absent = tonumber(struct.answers[library.SHMBLOOM_ABSENT]),
        maybe = tonumber(struct.answers[library.SHMBLOOM_MAYBE]),
        unknown = tonumber(struct.answers[library.SHMBLOOM_UNKNOWN]),
    }
    info.layers = {}
    for i = 1, struct.layer_count do
        info.layers[i] = copy(struct.layers[i - 1], LAYER_FIELDS)
    end
    return info
end
