# Completion for fish. The candidates come from `hwtop complete`.

function __hwtop_complete
    set -l words (commandline -opc)
    set -l current "$(commandline -ct)"
    set -l lines ($words[1] complete -- $words[2..] $current 2>/dev/null)
    switch "$lines[1]"
        case words
            printf '%s\n' $lines[2..]
        case files
            set -l option "$(string match -r -- '^--[^=]*=' $current)"
            printf '%s\n' $option(__fish_complete_path "$(string replace -r -- '^--[^=]*=' '' $current)")
        case 'command *'
            set -l first (math (string split ' ' $lines[1])[2] + 1)
            complete -C (string join -- ' ' (string escape -- $words[$first..]) $current)
    end
end

complete -c hwtop -f -a '(__hwtop_complete)'
