# shellcheck shell=bash
# Completes warpjack's command line from what the program lists.

_warpjack_names() { "$@" 2>/dev/null | awk '/^ *[a-z]/ && !/^usage/ { print $1 }'; }

_warpjack() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} words='' help argument
    program=${program/#\~/$HOME}
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    help=$("$program" "$command" --help 2>/dev/null)
    # What the option before this word takes, such as FILE or auto|cuda|cpu.
    argument=$(awk -v option="$previous" '
        { short = $1 ~ /^-.,$/; value = $(2 + short) }
        ($(1 + short) == option || $1 == option ",") && /^ +-/ && value ~ /^\[?[A-Z]|\|/ { print value }' <<<"$help")

    if ((COMP_CWORD == 1)); then
        words="$(_warpjack_names "$program" --help) --help --version"
    elif [[ -n $argument ]]; then
        words=$(tr '|' '\n' <<<"$argument" | grep '^[a-z0-9]')
    elif [[ $word == -* ]]; then
        words=$(grep -oE '^ +(-., )?--[a-z-]+' <<<"$help" | grep -o -- '--.*')
    elif [[ $command == plugins || $command == bench ]]; then
        words=$(_warpjack_names "$program" "$command")
    fi
    if [[ -z $argument && $word != -* && $COMP_CWORD -gt 1 && $command =~ ^(run|render|check|bench)$ ]]; then
        words+=" $(_warpjack_names "$program" presets)"
        argument=FILE
    fi
    [[ -n $argument || $word == -* || $COMP_CWORD -eq 1 || $command != import ]] || argument=FILE

    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
    if [[ $argument == FILE ]]; then
        compopt -o filenames 2>/dev/null
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
    fi
}

complete -F _warpjack warpjack
