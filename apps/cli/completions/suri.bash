# The commands and flags come from suri's own help, so they are those of the installed version.
_suri() {
  local word=${COMP_WORDS[COMP_CWORD]} names
  if [ "$COMP_CWORD" = 1 ]; then
    names="$("$1" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p') --help --version --list-devices"
  elif [[ $word == -* ]]; then
    names=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  *\(-[^ ,]*\(, -[^ ,]*\)*\).*/\1/p' | tr , ' ')
  fi
  COMPREPLY=($(compgen -W "$names" -- "$word"))
}
complete -o default -F _suri suri
