#!/usr/bin/env bash
# Usage: tests/systems/run.sh [SYSTEM...]
# Build and test on systems other than this one: debian-13, glibc-2.34 and musl.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=tests/sanitize/variant.sh
. tests/sanitize/variant.sh

all=(debian-13 glibc-2.34 musl)
(($#)) || set -- "${all[@]}"
for system in "$@"; do
    if [[ ! " ${all[*]} " == *" $system "* ]]; then
        echo "There is no system \"$system\". There are: ${all[*]}" >&2
        exit 2
    fi
done

try_system() {
    logged "$variants/$1.log" "tests/systems/$1.sh" && echo "$1: passed; see $variants/$1.log"
}

mkdir -p "$variants"
side_by_side "$(nproc)" try_system "$@"
