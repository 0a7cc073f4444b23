#!/usr/bin/env bash
# Check the Spin model, and that it and the library's tests need each step in steps.toml.
# Arguments go to pytest: `-k floor` picks steps by name.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")"
exec /usr/bin/python3 -B -m pytest -q -p no:cacheprovider --noconftest --numprocesses auto \
    --maxprocesses 4 "$@"
