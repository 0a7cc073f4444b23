#!/bin/sh
# check-layers.sh ROOT LAYER...: fail if a file of ROOT/LAYER includes a header of a later layer.
# The build runs this. Every include of ROOT's own headers names its folder, as "os/clock.h" does.
set -eu
cd "$1"
shift
layers=$*
for layer in $layers; do
    shift
    set -- "$@" "$layer"/*.[ch]
done
exec awk -v root="$PWD" -v layers="$layers" '
    BEGIN { for (n = split(layers, names, " "); n; n--) rank[names[n]] = n }
    /^[ \t]*#[ \t]*include/ {
        split(FILENAME, own, "/")
        split($0, quoted, /["<>]/)
        split(quoted[2], other, "/")
        if (quoted[2] ~ /\.\.\// || (other[1] in rank && rank[other[1]] > rank[own[1]])) {
            printf "%s/%s:%d: error: %s/ may not include %s; the layers are: %s\n", root, FILENAME,
                FNR, own[1], quoted[2], layers > "/dev/stderr"
            failed = 1
        }
    }
    END { exit failed }' "$@"
