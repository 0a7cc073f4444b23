#!/usr/bin/env bash
# Usage: packaging/build.sh [FOLDER]
# Build the Debian packages from the files that git knows, into FOLDER or build-packages/.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")
output=$(realpath -m "${1:-$root/build-packages}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022

# A copy, since dpkg wants debian/ at the top and writes into the tree and beside it.
mkdir "$work/shmbloom"
git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" --null --files-from - --ignore-failed-read -c | tar -C "$work/shmbloom" -x
cd "$work/shmbloom"
mv packaging/debian .

version=$(sed -n "s/^  version: '\(.*\)',$/\1/p" meson.build)
cat >debian/changelog <<END
shmbloom ($version) unstable; urgency=medium

  * Built from commit $(git -C "$root" describe --always --dirty).

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(git -C "$root" log -1 --format=%cD)
END

if ! dpkg-buildpackage --build=binary --no-sign >"$work/log" 2>&1; then
    cat "$work/log" >&2
    exit 1
fi
mkdir -p "$output"
mv "$work"/*.{deb,buildinfo,changes} "$output"
ls "$output"/*_"$version"_*.deb
