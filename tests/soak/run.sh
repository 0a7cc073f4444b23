#!/bin/sh
# run.sh [MINUTES] [--seed N]: see soak.py.
exec /usr/bin/python3 -B "$(dirname "$0")/soak.py" "$@"
