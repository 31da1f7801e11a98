# The keeper runs one command, and stays until all that the command started is gone. Its record holds:
#
#   meta          the host's description, as JSON         in            the FIFO that feeds its input
#   tether        the id of its watchdog                  close, wake   FIFOs that end its input, and wake the keeper
#   keeper, pid   process ids; `pid` makes it visible     closed        its input has been ended
#   started       seconds, by this machine's clock        unfinished    the line of input that it has only a part of
#   ended         seconds, and the exit status if known   log, log.old  its newest output
#   over          nothing of it is left                   rotated       how many bytes came before `log`
#   pty           it has a terminal                       stop          a FIFO that has the keeper stop it

keep() {
  local logger leader status tries seen= tree
  echo $$ >"$dir/keeper"

  if [[ -p $dir/stop ]]; then
    exec 4<>"$dir/stop"
    { exec >/dev/null; read -r <&4; stop_tree "$dir"; } &
    exec 4<&-
  fi

  { exec >/dev/null <"$dir/out"; keep_log; } &
  logger=$!
  exec 6>"$dir/out"

  if [[ -e $dir/input ]]; then
    exec 5<"$dir/input"
    rm -f "$dir/input"
  else
    open_input
  fi

  exec 3< <(printf '%s\0' "$setup")

  # The command gets a group of its own, so that its `kill 0` spares the keeper.
  set -m
  (
    export "TALARIA_${dir##*/}=1"
    exec "$bash" --norc -c "$launcher" bash
  ) <&5 >&6 2>&6 5<&- 6>&- 179<"$dir/meta" &
  leader=$!
  set +m

  echo "$leader" >"$dir/pid"
  echo "$leader"
  exec >/dev/null 3<&- 5<&- 6>&-
  unset setup

  wait "$leader"
  status=$?

  # Its last output should be in the log before it shows as ended, but a leftover job may hold the pipe for ever.
  for ((tries = 0; tries < 500; tries++)); do
    kill -0 "$logger" || break
    ((tries == 25)) && find_tree "$dir" && break
    sleep 0.02
  done
  echo "$(date +%s) $status" >"$dir/ending"
  mv -f "$dir/ending" "$dir/ended"

  exec 7<>"$dir/wake"
  while find_tree "$dir"; do read -rt 3 <&7; done
  : >"$dir/over"
  kill -KILL 0
}

# Opens descriptor 5 on the FIFO `in`, which does not end until a line comes through `close`.
open_input() {
  exec 7<>"$dir/in" 8<"$dir/in" 9<>"$dir/close"
  { exec >/dev/null 6>&- 8<&-; read -r <&9; } &
  exec 7>&- 9>&-

  # By way of a plain pipe, since opening /dev/stdin would hang on a FIFO that has been closed.
  exec 5< <(exec cat <&8 6>&- 8<&-)
  exec 8<&-
}

# dd, unlike head, writes each read at once. A round adds at most 512 KiB, which bounds the two files.
keep_log() {
  local size=0 rotated=0 before
  echo 0 >"$dir/rotated"

  while dd bs=8192 count=64 >>"$dir/log"; do
    before=$size
    size=$(($(wc -c <"$dir/log")))
    ((size > before)) || return

    if ((size > log_bytes)); then
      # An empty file tells a reader that a rotation is in progress.
      : >"$dir/rotated"
      mv -f "$dir/log" "$dir/log.old"
      echo $((rotated += size)) >"$dir/rotated"
      size=0
    fi
  done

  # If the disk is full, drop the output and let the process keep running.
  exec cat
}
