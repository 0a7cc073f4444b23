# shellcheck shell=bash
# For the scripts that build the library, the tool and the tests again in some other way.

# shellcheck disable=SC2034
variants=$(readlink -m "${SHMBLOOM_BUILD_DIR:-build}/variants")

# logged FILE COMMAND...: show its output only if it fails.
logged() {
    "${@:2}" >"$1" 2>&1 || {
        cat "$1" >&2
        return 1
    }
}

# configure_variant FOLDER OPTION...
configure_variant() {
    mkdir -p "$1"
    [[ -f $1/build.ninja ]] || logged "$1/setup.log" meson setup "$1" -Dauto_features=disabled \
        -Dtests=enabled -Doptimization=1 -Ddebug=true "${@:2}"
}

# build_variant FOLDER TARGET...
build_variant() {
    echo "Building in $1/" >&2
    logged "$1/build.log" ninja -C "$@"
}

# side_by_side JOBS FUNCTION ARGUMENT...: call it with each argument, and fail if any call does.
side_by_side() {
    local argument running=0 status=0
    for argument in "${@:3}"; do
        if ((running++ >= $1)); then
            wait -n || status=1
            running=$1
        fi
        "$2" "$argument" &
    done
    while ((running-- > 0)); do
        wait -n || status=1
    done
    return $status
}
