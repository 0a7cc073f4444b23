#!/bin/sh
# Run luacheck on the binding, and on the Lua of the tests and the benchmark.
set -eu
cd "$(dirname "$0")/../.."
luacheck --quiet --no-color bindings/lua bench/lua tests/lua tests/nginx tests/soak
