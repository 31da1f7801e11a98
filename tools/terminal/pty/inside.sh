# The pty's session leader. Runs $__talaria_script, and makes sure that nothing outlives it. See outside.sh.

__talaria_text=$__talaria_script
unset SHELL SCRIPT LC_CTYPE
eval "$__talaria_restore"
unset __talaria_script __talaria_inside __talaria_restore __talaria_bash

[[ ${TERM:-dumb} != dumb ]] || export TERM=xterm
stty rows 40 cols 120 2>/dev/null

# Sets `groups` to the group of each process on the terminal, but for this shell and its watcher. Only Linux has a table
# in which to find them.
__talaria_find_others() {
  local file stat fields IFS=' '
  groups=()

  for file in /proc/[0-9]*/stat; do
    read -r stat <"$file" || continue
    fields=(${stat##*) })
    [[ ${fields[3]} != "$$" || ${fields[0]} == Z || " $$ $! " == *" ${stat%% *} "* ]] || groups+=("${fields[2]}")
  done
}

# An interactive shell puts each job in a group of its own.
__talaria_end_other_groups() {
  local group groups
  __talaria_find_others
  for group in "${groups[@]}"; do [[ $group == "$$" ]] || kill -s KILL -- "-$group"; done
}

# A shell dies of SIGTERM at once, while the program that it ran may still be saving its work.
__talaria_wait_for_others() {
  local tries groups
  for ((tries = 0; tries < 100; tries++)); do
    __talaria_find_others
    ((${#groups[@]})) || return
    sleep 0.05
  done
}

(
  trap '' HUP INT QUIT TERM TSTP
  read -r -u 182
  __talaria_end_other_groups
  kill -s KILL 0
) </dev/null &>/dev/null 183>&- &

# These signals are meant for the command. This shell must survive to report the status, and its death would hang up the
# terminal.
trap : INT QUIT
trap __talaria_is_stopping=yes TERM

# Bash would announce the command's death by a signal.
{ "$BASH" --norc -c "$__talaria_text" bash 2>&1 182<&- 183>&-; } 2>/dev/null
echo $? >&183
[[ ! $__talaria_is_stopping ]] || __talaria_wait_for_others 2>/dev/null
