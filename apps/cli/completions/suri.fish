# The commands and flags come from suri's own help, so they are those of the installed version.
function __suri_commands
    suri --help 2>/dev/null | string replace -rf '^  ([a-z]+) +' '$1\t'
end

function __suri_flags
    suri (commandline -opc)[2] --help 2>/dev/null | string replace -rf '^ +(-[^ ,]*(, -[^ ,]*)*).*' '$1' | string split , | string trim
end

complete -c suri -n __fish_use_subcommand -f -a '(__suri_commands)'
complete -c suri -n 'not __fish_use_subcommand; and string match -q -- "-*" (commandline -ct)' -f -a '(__suri_flags)'
