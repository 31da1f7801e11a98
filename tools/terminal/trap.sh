# A shell has one EXIT trap, and report.sh needs it. This wraps the builtin, and chains the command's trap to ours.

__talaria_their_exit=-

trap() {
  { __talaria_trap "$@"; } 186>&2 2>/dev/null
}

__talaria_trap() {
  local status=0 listing action signal

  if ((BASH_SUBSHELL)) && [[ ${1--p} == -p ]]; then
    # A subshell lists its parent's traps, and cannot change them.
    listing=$(builtin trap "$@" 2>&186) || status=$?
    listing=${listing/"$__talaria_on_exit"/}
    listing=${listing#"trap -- '' EXIT"}
    [[ -z $listing ]] || printf '%s\n' "${listing#$'\n'}"
  elif ((BASH_SUBSHELL)); then
    builtin trap "$@" 2>&186 || status=$?
  else
    # While the builtin runs the trap is theirs alone, so that a listing shows nothing of ours.
    builtin trap -- "$__talaria_their_exit" EXIT
    builtin trap "$@" 2>&186 || status=$?
  fi

  [[ ${1-} == -- ]] && shift
  action=${1-}
  if (($# > 1)) && [[ $action != [0-9] ]]; then shift; else action=-; fi

  [[ $action == -[lpP]* ]] || for signal; do
    case $signal in
      0 | [Ee][Xx][Ii][Tt]) __talaria_their_exit=$action ;;
      # Bash would put a cleared ERR trap back when this function returns.
      [Ee][Rr][Rr]) [[ $action == - ]] && builtin trap '' ERR ;;
    esac
  done

  ((BASH_SUBSHELL)) || builtin trap -- "$__talaria_on_exit${__talaria_their_exit#-}" EXIT
  return $status
}
