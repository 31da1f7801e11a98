# Kills the process group that GROUP leads, the rest of SESSION, and all their descendants. The session leader is spared
# so that it can report the exit status. Usage: end_tree GROUP:SESSION
end_tree() {
  local group=${1%:*} session=${1#*:} targets=' ' known= file stat pid

  # Stop the group first, so that it cannot start anything while the process table is read.
  kill -STOP -- "-$group"

  while [[ $targets != "$known" ]]; do
    known=$targets

    for file in /proc/[0-9]*/stat; do
      read -r stat <"$file" || continue
      pid=${stat%% *}
      set -- ${stat##*) }

      [[ $targets == *" $pid "* || ($pid == "$session" && $pid != "$group") ]] && continue
      [[ $3 == "$group" || $4 == "$session" || $targets == *" $2 "* ]] || continue
      kill -STOP "$pid"
      targets="$targets$pid "
    done
  done

  kill -KILL -- "-$group" $targets
  return 0
} 2>/dev/null
