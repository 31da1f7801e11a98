# The watchdog stops processes when their host dies. The host's guard can kill only one process group, so it is given a
# sentinel to kill. A watcher in another group waits for the sentinel to die, and then stops whole process trees.

request_watchdog() {
  local pids word
  pids=$(detach talaria-tether "$watchdog" watch_sentinel watchdog group grace)
  [[ $pids ]] || fail cannot_start
  printf 'ok\0%s\0%s\0\n' $pids

  # If the host died before it set its guard, no word arrives.
  read -r word
  [[ $word == guarded ]] || kill -KILL -- "-${pids#* }"
}

watch_sentinel() {
  set -m
  { exec >/dev/null; while :; do sleep 86400; done; } &
  set +m
  echo $$ $!
  exec >/dev/null

  wait $!
  stop_watched
}

request_release() {
  stop_watched

  # If the sandbox has been rebuilt since, only the host's guard can end the sentinel.
  is_alive "$watcher" "$watchdog" && ! kill -0 "$watcher" && fail survived
  is_alive "$watcher" "$watchdog" && kill -KILL -- "-$watcher"
  is_alive "$sentinel" "$watchdog" && kill -KILL -- "-$sentinel"
  printf 'ok\0'
}

stop_watched() {
  local dir
  has_root || return

  # A start that is under way must be seen. Being unable to lock is no reason to leave the others running.
  (lock) >/dev/null

  for dir in "$root/$group"/proc_*; do
    load "$dir/tether" && [[ $value == "$watchdog" ]] && { stop_tree "$dir" && forget "$dir"; } &
  done
  wait
  rmdir "$root/$group" "$root"
}
