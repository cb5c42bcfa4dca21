function __fitctl_complete
    set -l words (commandline --tokenize --current-process --cut-at-cursor)
    set -l word (commandline --current-token --cut-at-cursor)
    $words[1] --complete $words[2..] "$word" 2>/dev/null
    test $status -ne 3; or __fish_complete_path "$word"
end
complete --command fitctl --no-files --arguments '(__fitctl_complete)'
