#compdef hwtop
# Completion for zsh. The candidates come from `hwtop complete`.

local -a lines
lines=("${(@f)$(${(Q)~words[1]} complete -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
case $lines[1] in
words)
    shift lines
    lines=("${(@)${(@)${(@)lines//\\/\\\\}//:/\\:}/$'\t'/:}")
    _describe hwtop lines -M 'm:{a-zA-Z}={A-Za-z}'
    ;;
files)
    compset -P '--*='
    _files
    ;;
command*)
    shift ${lines[1]#* } words
    (( CURRENT -= ${lines[1]#* } ))
    _normal
    ;;
esac
