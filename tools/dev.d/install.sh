# shellcheck shell=bash
# For tools/dev: read the lists in packages/, and install what they name. A line of a list is one of
#
#     NAME                 a Debian package
#     npm::NAME@VERSION    a library for Node.js
#     conda-forge::SPEC    a program from conda-forge, where Debian has none; SPEC@FOLDER names its folder
#     +LIST                all of another list

lists=tools/dev.d/packages

# expand LIST...: their packages, with repeats.
expand() {
    local list line
    for list in "$@"; do
        while read -r line || [[ $line ]]; do
            case $line in
            '' | '#'*) ;;
            +*) expand "${line#+}" || return ;;
            *) echo "$line" ;;
            esac
        done <"$lists/$list.txt" || return
    done
}

# install_from_debian PACKAGE...: those that are missing. It passes over other registries'.
install_from_debian() {
    local package missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        echo "tools/dev: no apt-get; assuming that what \`tools/dev needs\` lists is installed" >&2
        return
    fi
    for package in "$@"; do
        [[ $package == *::* ||
            $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# install_from_conda_forge FOLDER PACKAGE...: each into FOLDER/NAME/bin, since they need different
# versions of the same libraries. It passes over Debian's.
install_from_conda_forge() {
    local folder=$1 package name spec missing=()
    for package in "${@:2}"; do
        [[ $package != conda-forge::* ]] || grep -qsxF "$package" "$folder/installed.txt" ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ! command -v micromamba >/dev/null; then
        local advice="installing ${missing[*]} takes micromamba. Put it on your PATH, as
https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html describes."
        [[ -z ${CI:-} ]] || fail "$advice"
        printf 'tools/dev: %s\nUntil then, the tests that need it are skipped.\n' "$advice" >&2
        return
    fi
    echo "Installing in $folder/: ${missing[*]}"
    for package in "${missing[@]}"; do
        spec=${package%@*}
        name=${package##*[:@]}
        quietly micromamba create --yes --prefix "$(realpath -m "$folder/${name%%[=<>]*}")" \
            --override-channels --channel conda-forge "$spec"
        echo "$package" >>"$folder/installed.txt"
    done
}

# install_from_npm FOLDER PACKAGE...: into FOLDER/node_modules. It passes over other registries'.
install_from_npm() {
    local folder=$1 package
    for package in "${@:2}"; do
        if [[ $package != npm::* ]] || grep -qsxF "$package" "$folder/installed.txt"; then
            continue
        elif ! command -v npm >/dev/null; then
            [[ -z ${CI:-} ]] || fail "installing $package takes Node.js and npm."
            echo "tools/dev: without Node.js and npm, the tests that need $package are skipped." >&2
            continue
        fi
        mkdir -p "$folder"
        quietly npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "${package#npm::}"
        echo "$package" >>"$folder/installed.txt"
    done
}
