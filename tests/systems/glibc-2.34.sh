#!/usr/bin/env bash
# Build every part of the library and the tool against conda-forge's glibc 2.34, and run them with
# its loader. The other libraries are Debian's, but for two whose Debian builds need glibc 2.36.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=tests/systems/other_libc.sh
. tests/systems/other_libc.sh

conda=$(readlink -f "$variants/../conda")
sysroot=$conda/sysroot_linux-64/x86_64-conda-linux-gnu/sysroot
libraries=$sysroot/lib64:$conda/libarchive/lib:$conda/libevent/lib:/usr/lib/x86_64-linux-gnu
build=$variants/glibc-2.34

export CFLAGS="--sysroot=$sysroot -idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu"
export LDFLAGS="-B$sysroot/usr/lib64 -L$sysroot/usr/lib64 -L$sysroot/lib64 \
    -Wl,--dynamic-linker=$sysroot/lib64/ld-linux-x86-64.so.2 \
    -Wl,--disable-new-dtags,-rpath=$libraries,--allow-shlib-undefined"
build_and_test "$build"

loaded=$(LD_TRACE_LOADED_OBJECTS=1 "$build/tools/shmbloom")
[[ $loaded == *"libc.so.6 => $sysroot/"* && $("$sysroot/lib64/ld-linux-x86-64.so.2" --version) == *" 2.34"* ]]
