# Leads the terminal's session: runs $__talaria_script, and sees to it that nothing outlives it. See outside.sh.

__talaria_text=$__talaria_script
unset SHELL SCRIPT LC_CTYPE
eval "$__talaria_restore"
unset __talaria_script __talaria_inside __talaria_restore __talaria_bash

[[ ${TERM:-dumb} != dumb ]] || export TERM=xterm
stty rows 40 cols 120 2>/dev/null

# An interactive shell puts each job in a group of its own. Only Linux has a table in which to find them.
__talaria_end_other_groups() {
  local file stat fields IFS=' '

  for file in /proc/[0-9]*/stat; do
    read -r stat <"$file" || continue
    fields=(${stat##*) })
    [[ ${fields[3]} != "$$" || ${fields[2]} == "$$" ]] || kill -s KILL -- "-${fields[2]}"
  done
}

(
  trap '' HUP INT QUIT TERM TSTP
  read -r -u 182
  __talaria_end_other_groups
  kill -s KILL 0
) </dev/null &>/dev/null 183>&- &

# These are for the command. This shell has yet to tell its status, and its death would hang up the terminal.
trap : INT QUIT TERM

# Bash would announce the command's death by a signal.
{ "$BASH" --norc -c "$__talaria_text" bash 2>&1 182<&- 183>&-; } 2>/dev/null
echo $? >&183
