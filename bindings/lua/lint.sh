#!/bin/sh
# Run luacheck on the binding, on Redis's script, and on the Lua of the tests and the benchmark.
set -eu
cd "$(dirname "$0")/../.."
luacheck --quiet --no-color bindings/lua tools/fleet bench/lua tests/lua tests/nginx tests/soak
