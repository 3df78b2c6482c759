# shellcheck shell=bash
# Completion for bash, on bash-completion. The candidates come from `hwtop complete`.

_hwtop() {
    # shellcheck disable=SC2034 # _init_completion sets all four
    local cur prev words cword lines
    _init_completion -n := || return
    mapfile -t lines < <("${1/#\~\//$HOME/}" complete -- "${words[@]:1:cword}" 2>/dev/null)
    case ${lines[0]-} in
    words)
        lines=("${lines[@]:1}")
        lines=("${lines[@]%%$'\t'*}")
        # Readline replaces only what follows the last ":" or "=".
        COMPREPLY=("${lines[@]#"${cur%"$2"}"}")
        ;;
    files)
        [[ $cur != --*=* ]] || cur=${cur#*=}
        _filedir
        ;;
    command*)
        # COMP_WORDS is split at ":" and "=" too, so its indexes are others.
        local first=${lines[0]#* }
        COMP_WORDS=("${words[@]}") COMP_CWORD=$cword
        _command_offset "$first"
        ;;
    esac
}

complete -F _hwtop hwtop
