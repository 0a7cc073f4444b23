#!/usr/bin/env bash
# Build against musl, and run with its loader. Debian has no other library for musl, so this links
# Debian's static ones, and leaves out the parts of the tool that need more. Their sources are
# compiled all the same.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=tests/systems/other_libc.sh
. tests/systems/other_libc.sh

build=$variants/musl
root=$variants/musl-root

# The headers and static libraries of everything but glibc.
rm -rf "$root"
mkdir -p "$root"
tools/dev needs test library | grep -e '-dev$' | grep -vx libc6-dev |
    xargs dpkg -L check libsubunit-dev linux-libc-dev | grep -E '^/usr/(include/.*\.h|lib/.*\.a)$' |
    xargs cp --parents --preserve=timestamps -t "$root"
archives=$root/usr/lib/x86_64-linux-gnu
ln -s libyajl_s.a "$archives/libyajl.a"
ln -s "$archives/libhiredis.a" "$root/usr/lib/" # where its .pc file says it is
cp -d /usr/lib/x86_64-linux-gnu/liblzf.so* "$archives" # it has no static form
musl-gcc -D_GNU_SOURCE -O1 -fPIC -c tests/systems/glibc_names.c -o "$root/glibc_names.o"

export CC=musl-gcc PKG_CONFIG_SYSROOT_DIR=$root
export CFLAGS="-idirafter $root/usr/include -idirafter $root/usr/include/x86_64-linux-gnu"
export LDFLAGS="-L$archives -Wl,-rpath=$archives $root/glibc_names.o"
build_and_test "$build" -D{postgres,mysql,systemd,http}=disabled -Dredis_tls=false

# shellcheck disable=SC2046,SC2086
musl-gcc -fsyntax-only -Wall -Werror -D_GNU_SOURCE -Itools -Ilibshmbloom/include $CFLAGS \
    $(pkg-config --cflags libpq libmariadb) tools/{postgres,mysql}/*.c tools/serve/http_pages.c

# A part that was left out says so.
for url in postgresql:// mysql://; do
    refusal=$(! "$build/tools/shmbloom" doctor --database "$url" --table t --column c 2>&1)
    [[ $refusal == *"this build cannot read $url"* ]]
done
