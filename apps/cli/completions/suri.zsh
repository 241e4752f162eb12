#compdef suri
# The commands and flags come from suri's own help, so they are those of the installed version.
local -a names
if (( CURRENT == 2 )); then
  names=(${(f)"$($words[1] --help 2>/dev/null | sed -n 's/^  \([a-z][a-z]*\)  */\1:/p')"})
  _describe command names
elif [[ $PREFIX == -* ]]; then
  compadd -- $($words[1] $words[2] --help 2>/dev/null | sed -n 's/^  *\(-[^ ,]*\(, -[^ ,]*\)*\).*/\1/p' | tr , ' ')
else
  _files
fi
