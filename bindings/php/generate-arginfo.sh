#!/usr/bin/env bash
# Generate src/shmbloom_arginfo.h from the stub; with --check, fail if it is out of date.
# The header is committed, so that a build needs no PHP-Parser.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")"

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cp shmbloom.stub.php "$(php-config --extension-dir)/build/gen_stub.php" "$scratch"

# gen_stub.php downloads PHP-Parser unless it finds one beside itself: give it Debian's.
# shellcheck disable=SC2016
version=$(sed -n 's/^ *$version = "\([0-9.]*\)";$/\1/p' "$scratch/gen_stub.php")
mkdir "$scratch/PHP-Parser-${version:?gen_stub.php names no PHP-Parser version}"
ln -s /usr/share/php "$scratch/PHP-Parser-$version/lib"
php "$scratch/gen_stub.php" "$scratch/shmbloom.stub.php" | sed '/^Saved /d' >&2

printf '%s\n' '/* clang-format off */' '#pragma GCC system_header' |
    cat - "$scratch/shmbloom_arginfo.h" >"$scratch/header"
if [[ ${1:-} != --check ]]; then
    cp "$scratch/header" src/shmbloom_arginfo.h
elif ! cmp -s "$scratch/header" src/shmbloom_arginfo.h; then
    echo "src/shmbloom_arginfo.h is out of date: run bindings/php/generate-arginfo.sh" >&2
    exit 1
fi
