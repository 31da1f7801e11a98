# Finds and ends all that a command started.

# One line for each live process: its id, parent, group, session and start time.
process_table() {
  local path line
  if [[ ! -d /proc/self ]]; then
    ps -A -o pid=,ppid=,pgid=,stat= | awk '$4 !~ /^Z/ { print $1, $2, $3, 0, 0 }'
    return
  fi

  for path in /proc/[0-9]*; do
    line=
    IFS= read -rd '' line <"$path/stat"
    set -- ${line##*) }
    # A process whose first thread has ended shows as a zombie while its other threads run.
    [[ $line ]] && [[ $1 != Z || ${18} != 1 ]] && echo "${path##*/} $2 $3 $4 ${20}"
  done
}

# Sets `tree` to the processes of the record $1, and fails if there are none. One that left the session and lost its
# parent is known by the variable or the descriptor that it inherited, or by `seen` from an earlier search.
# `in_group` tells, by process id, which are in the group that the keeper made.
find_tree() {
  local dir=$1 keeper=none leader=none marked pid parent group session began grew=1
  local -a members=() parents=() births=()
  in_group=()

  # While the keeper lives, its number and its command's have not been given out again.
  if is_kept "$dir"; then
    keeper=$value
    load "$dir/pid" && leader=$value
  fi
  marked=$(grep -lsF "TALARIA_${dir##*/}=" /proc/[0-9]*/environ)

  while read -r pid parent group session began; do
    [[ $pid && $group != "$keeper" && $pid != "$$" ]] || continue
    births[pid]=$began

    if [[ $session == "$keeper" || $group == "$leader" || $marked == *"/$pid/"* || $seen == *" $pid:$began "* ]] ||
      [[ /proc/$pid/fd/179 -ef $dir/meta ]]; then
      members[pid]=1
      [[ $group == "$leader" ]] && in_group[pid]=1
    else
      parents[pid]=$parent
    fi
  done < <(process_table)

  while ((grew)); do
    grew=0
    for pid in "${!parents[@]}"; do
      [[ ${members[parents[pid]]} && ! ${members[pid]} ]] && members[pid]=1 grew=1
    done
  done

  tree=("${!members[@]}")
  for pid in "${tree[@]}"; do
    [[ ${births[pid]} == 0 || $seen == *" $pid:${births[pid]} "* ]] || seen+=" $pid:${births[pid]} "
  done
  ((${#tree[@]}))
}

# Asks the tree of the record $1 to end, and kills what is left after $grace seconds. Fails if any of it survives.
stop_tree() {
  local dir=$1 seen= tree in_group deadline pid
  [[ -e $dir/over ]] && return

  # It is in an earlier sandbox, where only its own keeper can signal it.
  if [[ -p $dir/stop ]] && is_kept "$dir" && ! kill -0 "$value"; then
    echo 1<>"$dir/stop"
    deadline=$((SECONDS + grace + 15))
    while is_kept "$dir"; do
      ((SECONDS <= deadline)) || return
      sleep 0.02
    done
  fi

  if find_tree "$dir"; then
    for pid in "${tree[@]}"; do
      # That group is then what runs the terminal, which would hang up on a command that is tidying up.
      [[ -e $dir/pty && ${in_group[pid]} ]] || kill -TERM "$pid"
    done
    kill -CONT "${tree[@]}"

    deadline=$((SECONDS + grace))
    while sleep 0.05; find_tree "$dir"; do
      ((SECONDS <= deadline)) || break
    done

    deadline=$((SECONDS + 10))
    while ((${#tree[@]})); do
      ((SECONDS <= deadline)) || return
      # A whole group at once, which no fork can outrun.
      is_kept "$dir" && load "$dir/pid" && kill -KILL -- "-$value"
      kill -KILL "${tree[@]}"
      find_tree "$dir" && sleep 0.05
    done
  fi

  deadline=$((SECONDS + 5))
  while is_kept "$dir"; do
    if ((SECONDS > deadline)); then
      kill -KILL -- "-$value"
      break
    fi
    echo 1<>"$dir/wake"
    sleep 0.02
  done
  : >"$dir/over"
}
