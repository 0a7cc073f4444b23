# Bash completion for shmbloom. Commands, options and operands come from the tool's own --help.
# shellcheck shell=bash

_shmbloom_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_shmbloom_offer_filters() {
    mapfile -t COMPREPLY < <(compgen -f -- "/dev/shm/shmbloom.$cur")
    COMPREPLY=("${COMPREPLY[@]#/dev/shm/shmbloom.}")
}

# PLACEHOLDER: offer what a word of the help stands for.
_shmbloom_offer_for() {
    case $1 in
    NAME | '[NAME]' | OTHER*) _shmbloom_offer_filters ;;
    FILE* | CONFIG) _filedir ;;
    USER) mapfile -t COMPREPLY < <(compgen -u -- "$cur") ;;
    GROUP) mapfile -t COMPREPLY < <(compgen -g -- "$cur") ;;
    [[:lower:]]*'|'*) _shmbloom_offer "${1//|/ }" ;;
    esac
}

# HELP OPTION: print the placeholder of the option's value, or fail if it takes none.
_shmbloom_value_of() {
    local pattern=$'\n'" {2,6}(-., )?$2(, --[a-z-]+)?=([^ ]+)"
    [[ $2 == -* && $2 != *[^[:alnum:]-]* && $1 =~ $pattern ]] && echo "${BASH_REMATCH[3]}"
}

_shmbloom() {
    local cur prev words cword split help value usage i operand=0
    _init_completion -s || return
    if ((cword == 1)) || [[ $prev == help && $cword == 2 ]]; then
        _shmbloom_offer "$("$1" --help | sed -n '/^Example/q; s/^  \([a-z]*\) .*/\1/p') --help --version"
        return
    fi
    help=$("$1" help "${words[1]}" 2>/dev/null) || return
    for ((i = 2; i < cword; i++)); do
        if [[ ${words[i]} == -- ]]; then
            [[ $help != *'-- COMMAND'* ]] || _command_offset $((i + 1))
            return
        elif _shmbloom_value_of "$help" "${words[i]}" >/dev/null; then
            ((i++))
        elif [[ ${words[i]} != -?* ]]; then
            ((operand++))
        fi
    done

    if value=$(_shmbloom_value_of "$help" "$prev"); then
        _shmbloom_offer_for "$value"
    elif [[ $cur == -* && $split == false ]]; then
        _shmbloom_offer "$(sed -En 's/^ {2,6}(-., )?(--[a-z-]+).*/\2/p' <<<"$help")"
    else
        # The operands are the words after "Usage: shmbloom COMMAND", up to any alternatives.
        read -ra usage <<<"${help%%[($'\n']*}"
        [[ ${usage[-1]} == *... && $((operand + 3)) -ge ${#usage[@]} ]] && operand=-4
        _shmbloom_offer_for "${usage[operand + 3]:-}"
    fi
}

complete -F _shmbloom shmbloom
