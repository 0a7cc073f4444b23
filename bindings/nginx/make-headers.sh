#!/bin/sh
# make-headers.sh NGINX_SOURCE OUTPUT: write the two headers that nginx's configure generates.
set -eu

# Not in OUTPUT: configure cannot take a path with a space in it.
objects=$(mktemp -d)
trap 'rm -rf "$objects"' EXIT

# A release has the script at its top, and a checkout in auto/.
script=./configure
[ -f "$1/configure" ] || script=auto/configure
if ! log=$(cd "$1" && "$script" --with-compat --builddir="$objects" 2>&1); then
    echo "$log" >&2
    exit 1
fi
cp "$objects/ngx_auto_config.h" "$objects/ngx_auto_headers.h" "$2"
