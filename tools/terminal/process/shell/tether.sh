# A tether ends processes when their host dies. The host's guard can only kill one group, so it is given a bait to
# kill. A watcher, which that spares, then ends whole trees.

request_tether() {
  local pids word
  pids=$(detach talaria-tether "$tether" watch_bait tether group grace)
  [[ $pids ]] || refuse cannot_start
  printf 'ok\0%s\0%s\0\n' $pids

  # A host that died before it had set its guard says nothing.
  read -r word
  [[ $word == guarded ]] || kill -KILL -- "-${pids#* }"
}

watch_bait() {
  set -m
  { exec >/dev/null; while :; do sleep 86400; done; } &
  set +m
  echo $$ $!
  exec >/dev/null

  wait $!
  end_tethered
}

request_release() {
  end_tethered
  is_alive "$watcher" "$tether" && kill -KILL -- "-$watcher"
  is_alive "$bait" "$tether" && kill -KILL -- "-$bait"
  printf 'ok\0'
}

end_tethered() {
  local dir
  has_root || return

  # A start that is under way must be seen. Being unable to lock is no reason to leave the others running.
  (lock) >/dev/null

  for dir in "$root/$group"/proc_*; do
    load "$dir/tether" && [[ $value == "$tether" ]] && { stop_tree "$dir" && forget "$dir"; } &
  done
  wait
  rmdir "$root/$group" "$root"
}
