-- The monotonic clock, in nanoseconds.
local ffi = require("ffi")

ffi.cdef([[
struct bench_time { long seconds, nanoseconds; };
int clock_gettime(int clock, struct bench_time *time);
]])

local MONOTONIC = 1
local time = ffi.new("struct bench_time")

---@return number
return function()
    ffi.C.clock_gettime(MONOTONIC, time)
    return tonumber(time.seconds) * 1e9 + tonumber(time.nanoseconds)
end
