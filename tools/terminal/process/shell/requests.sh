# What the host can ask for. Its arguments are variables, and the reply is fields that each end with a NUL.

request_start() {
  local dir=$root/$group/$id pid
  cd "$folder" || fail no_folder "$folder"
  setup="cd $(printf %q "$PWD") || exit; $setup"

  lock
  [[ ! $watchdog ]] || is_alive "$sentinel" "$watchdog" || fail watchdog_lost
  make_room

  local link=$root/$group/name-$name
  [[ -s $link/pid ]] && ! has_ended "$root/$group/$(readlink "$link")" && fail name_taken

  create_record || {
    rm -rf "$dir"
    fail cannot_write "$root"
  }

  pid=$(detach "$holder" "$id" keep dir setup launcher log_bytes grace)
  [[ $pid ]] || fail cannot_start
  printf 'ok\0%s\0' "$pid"
}

create_record() {
  # Another host, as it closes, may remove the group's folder while that is still empty.
  mkdir -p "$dir" || mkdir -p "$dir" || return
  mkfifo "$dir/in" "$dir/out" "$dir/close" "$dir/wake" ${sandboxed:+"$dir/stop"} || return
  printf '%s\n' "$meta" >"$dir/meta" && echo "$name" >"$dir/name" && echo "$watchdog" >"$dir/tether" || return
  date +%s >"$dir/started" || return
  [[ ! $pty ]] || : >"$dir/pty" || return

  if [[ $input_bytes ]]; then
    cat >"$dir/input" && (($(wc -c <"$dir/input") == input_bytes)) && : >"$dir/closed" || return
  fi
  rm -f "$link" && ln -s "$id" "$link"
}

# Drops the record that ended first, if the group is full.
make_room() {
  local dir oldest earliest

  # What is left of a start that was cut short.
  for dir in "$root/$group"/proc_*; do
    [[ -d $dir && ! -s $dir/pid ]] && ! is_kept "$dir" && forget "$dir"
  done

  list_records "$group"
  ((${#records[@]} < max_processes)) && return

  for dir in "${records[@]}"; do
    has_ended "$dir" && ! is_kept "$dir" || continue
    [[ $oldest ]] && ((ended >= earliest)) || oldest=$dir earliest=$ended
  done
  [[ $oldest ]] && stop_tree "$oldest" || fail too_many
  forget "$oldest"
}

request_list() {
  local group dir
  has_root || groups=
  printf 'ok\0'

  for group in $groups; do
    list_records "$group"
    for dir in "${records[@]}"; do describe "$dir"; done
  done
}

request_read() {
  find_record
  printf 'ok\0'
  describe "$dir"
}

# The output from byte $from on, or as much of it as is still kept, and where that starts.
request_follow() {
  local before rotated old start output exited=
  find_record
  has_ended "$dir" && exited=exited

  load "$dir/rotated"
  before=$value
  rotated=$((10#0${value//[!0-9]/}))
  old=$(($(wc -c <"$dir/log.old") + 0))
  start=$((from < rotated - old ? rotated - old : from))
  output=$(cat "$dir/log.old" "$dir/log" | tail -c "+$((start - rotated + old + 1))" | base64)

  # What was read during a rotation is out of place. The host will ask again.
  load "$dir/rotated" && [[ $value == "$before" ]] || exited= start=$from output=
  printf 'ok\0%s\0%s\0%s\0' "$exited" "$start" "$output"
}

request_wait() {
  find_record
  while [[ -d $dir ]] && ! has_ended "$dir"; do sleep 0.1; done
  printf 'ok\0'
}

request_stop() {
  local outcome=killed
  find_record
  has_ended "$dir" && outcome=already_exited

  stop_tree "$dir" || [[ ! -d $dir ]] || fail survived
  printf 'ok\0%s\0' "$outcome"
  describe "$dir"
}

request_write() {
  find_record
  has_ended "$dir" && fail exited
  [[ -e $dir/closed ]] && fail input_closed

  lock
  load "$dir/unfinished"
  [[ $value == "$unfinished_before" ]] || fail write_conflict
  printf '%s\n' "$unfinished" >"$dir/unfinished"
  unlock

  # Opened first for both, so that a FIFO with no reader fails the write and does not hang the open.
  exec 7<>"$dir/in" 8>"$dir/in" 7<&-
  cat >&8 || fail input_closed
  printf 'ok\0'
}

request_close() {
  find_record
  # On a terminal, a Ctrl-D after an incomplete line only flushes that line, so send an extra one.
  [[ -e $dir/pty && ! -e $dir/closed ]] && load "$dir/unfinished" && [[ $value ]] && printf '\4' 1<>"$dir/in"

  : >"$dir/closed"
  echo 1<>"$dir/close"
  printf 'ok\0'
}
