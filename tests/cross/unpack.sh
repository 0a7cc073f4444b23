#!/usr/bin/env bash
# Usage: tests/cross/unpack.sh FOLDER PACKAGE...
#
# Unpack Debian's arm64 packages, and all that they need, into FOLDER. apt runs with a state of its
# own, so this needs no root and leaves the host's packages and architectures as they are.
set -euo pipefail
root=$1
shift

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state"/{lists,archives}/partial "$state/root"
touch "$state/status"
# Not the host's hooks, which would tidy the host's own cache and lists.
apt-config dump | grep -v -i -e '-Invoke' -e '^APT::Architecture' >"$state/apt.conf"
cat >>"$state/apt.conf" <<END
Dir::Etc::parts "/dev/null";
Dir::Etc::main "/dev/null";
Dir::State::lists "$state/lists";
Dir::State::status "$state/status";
Dir::State::extended_states "$state/extended_states";
Dir::Cache "$state";
APT::Architecture "arm64";
APT::Architectures { "arm64"; };
APT::Sandbox::User "$(id -un)";
END
export APT_CONFIG=$state/apt.conf

# A source may have nothing for arm64. If one that matters fails, so does the download.
apt-get update -qq || true
apt-get install -y -qq --download-only --no-install-recommends "$@"
for package in "$state"/archives/*.deb; do
    dpkg-deb --extract "$package" "$state/root"
done
find "$state/root" -type l -lname '/*' -printf '%l\0%p\0' |
    while read -r -d '' target && read -r -d '' link; do
        ln -sfnr "$state/root$target" "$link"
    done
rm -rf "$root"
mv "$state/root" "$root"
