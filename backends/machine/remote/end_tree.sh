# Kills the process group that GROUP leads, the rest of SESSION, and all that descends from them. The session's own
# leader is spared, to tell how the group ended. Usage: end_tree GROUP:SESSION
end_tree() {
  local group=${1%:*} session=${1#*:} doomed=' ' known= file stat pid

  # Stopped, the group cannot start anything while the table is read.
  kill -STOP -- "-$group"

  while [[ $doomed != "$known" ]]; do
    known=$doomed

    for file in /proc/[0-9]*/stat; do
      read -r stat <"$file" || continue
      pid=${stat%% *}
      set -- ${stat##*) }

      [[ $doomed == *" $pid "* || ($pid == "$session" && $pid != "$group") ]] && continue
      [[ $3 == "$group" || $4 == "$session" || $doomed == *" $2 "* ]] || continue
      kill -STOP "$pid"
      doomed="$doomed$pid "
    done
  done

  kill -KILL -- "-$group" $doomed
  return 0
} 2>/dev/null
