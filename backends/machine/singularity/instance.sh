# Usage: start|release PROGRAM NAME FOLDER KIND IS_HELD [arguments of "instance start"]
#
# Every process that uses an instance agrees through three locks in its folder, which end with whoever holds them:
#   hosts.lock   shared by the hosts that have it open
#   turn.lock    held by whoever is starting it or deciding to stop it
#   keeper.lock  held by the one keeper, which outlives the hosts to stop it; empty until it is stopped

action=$1 program=$2 name=$3 folder=$4 kind=$5 is_held=$6
shift 6

# They stay open, so that the keeper still works if the folder is removed.
exec 7<>"$folder/keeper.lock" 8<>"$folder/hosts.lock" 9<>"$folder/turn.lock"

# An instance that inherited a lock would hold it for ever.
apptainer() { "$program" --silent "$@" 7>&- 8>&- 9>&-; }

is_running() { apptainer instance list --json "$name" | grep -q "\"$name\""; }

# Commands may have taken away the permissions that removing a folder needs.
# The logs of background processes stay, so that a later call can read how one ended.
clear_scratch() {
  find "$folder/scratch" -type d ! -perm -700 -exec chmod u+rwx {} \;
  find "$folder/scratch" -mindepth 2 -maxdepth 2 ! -name 'talaria-processes-*' -exec rm -rf {} +
} 2>/dev/null

remove_all() {
  chmod -R u+rwx "$folder"
  rm -rf -- "$folder"
}

has_host() {
  flock -n 8 || return 0
  flock -u 8
  return 1
}

# 255 is Apptainer's own failure, which is no proof that nothing runs there.
has_process() {
  [ "$kind" = shared ] || return 1
  apptainer exec --no-privs --cleanenv --pwd / "instance://$name" /bin/sh -c "$is_held"

  case $? in
    0) return 0 ;;
    255) is_running ;;
    *) return 1 ;;
  esac
}

stop() {
  # Left to wait by itself, it would take over a second.
  apptainer instance stop --force --timeout 0 "$name"
  tries=100
  while is_running && [ $((tries -= 1)) -gt 0 ]; do sleep 0.05; done
  echo stopped >&7

  for own in "${APPTAINER_CONFIGDIR:-$HOME/.apptainer}" "${SINGULARITY_CONFIGDIR:-$HOME/.singularity}"; do
    rm -f -- "$own"/instances/logs/*/*/"$name".out "$own"/instances/logs/*/*/"$name".err
  done
  if [ "$kind" = shared ]; then clear_scratch; else remove_all; fi
}

keep() {
  # Reopen the lock: it belongs to an open file, and the starter is about to release its own.
  exec </dev/null >/dev/null 2>&1 9<>"$folder/turn.lock"

  pause=1
  while sleep "$pause" && flock 9; do
    if [ -s /dev/fd/7 ]; then
      break
    elif has_host; then
      pause=1
    elif has_process; then
      # The check is costly, so a long-running process is checked less often.
      [ "$pause" -ge 5 ] || pause=$((pause + 1))
    else
      stop
      break
    fi
    flock -u 9
  done

  # Unlock before turn.lock is released, so that whoever starts the instance next also starts a keeper.
  flock -u 7
}

start() {
  : >"$folder/keeper.lock"
  if flock -n 7; then keep & fi
  is_running && return

  clear_scratch
  mkdir -p "$folder/scratch" && apptainer instance start "$@" "$name"
}

flock 9 || exit
case $action in
  start) start "$@" ;;
  release) has_host || has_process || stop ;;
esac
