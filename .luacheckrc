std = "luajit"
max_line_length = 100

local wrk_script = {
    read_globals = { "wrk" },
    globals = { "setup", "init", "request", "response", "done" },
}
files["**/wrk_*.lua"] = wrk_script
files["bindings/lua"] = { std = "ngx_lua" }
files["bench/lua/checks.lua"] = { std = "ngx_lua" }
files["tests/soak/worker.lua"] = { std = "ngx_lua" }
files["tools/fleet"] = { std = "lua51", read_globals = { "redis", "cjson", "KEYS", "ARGV" } }
