# The private folder that holds the processes of one home, owner and workspace. Like all the scripts beside it, this
# must run on bash 3.2 with busybox. What the folder holds is data: none of it is ever evaluated.
#
#   $root/lock                   who is starting a process, or writing to one
#   $root/GROUP/name-DIGEST      a link to the newest process of a name
#   $root/GROUP/proc_ID/         one process: see keeper.sh

# Under another name, a bash no longer knows its own path.
bash=$BASH

# Ends the request with a reason, which the host turns into an error message.
fail() {
  printf 'error\0%s\0%s\0' "$1" "${2-}"
  exit 0
}

# $first_base is the owner's temporary folder, or /tmp on a remote machine. It comes first, since the next
# host may have another TMPDIR.
find_root() {
  local base
  for base in "$first_base" "${TMPDIR-}" /dev/shm "${HOME-}"; do
    [[ -d $base && -w $base ]] && break
  done
  root=$base/talaria-processes-$EUID-$1
}

# Whether the folder exists. The request fails if the folder is not private to the user.
has_root() {
  [[ -e $root || -L $root ]] || return
  local listing
  listing=$(ls -ld "$root") || return
  [[ $listing == drwx--[-S]---* && -O $root ]] && return
  [[ -e $root || -L $root ]] && fail not_private "$root"
}

# Holds the lock until `unlock`, or the end of the shell.
lock() {
  local holder last tries=0

  until mkdir -m 700 "$root"; has_root && ln -s "$$.$RANDOM" "$root/lock"; do
    holder=$(readlink "$root/lock")
    [[ $holder == "$last" ]] || tries=0
    last=$holder
    ((++tries < 600)) || fail cannot_write "$root"

    # Of all who find that the holder has died, only one may remove its lock.
    if [[ $holder ]] && { ((tries > 500)) || ! exists "${holder%.*}"; } && mkdir "$root/broken-$holder"; then
      [[ $(readlink "$root/lock") == "$holder" ]] && rm -f "$root/lock"
      rmdir "$root/broken-$holder"
    fi
    [[ $holder ]] || ((tries < 20)) || fail cannot_write "$root"
    sleep 0.03
  done
  trap unlock EXIT
}

# A sandboxed shell cannot signal a process of another sandbox, but can see it.
exists() {
  [[ -d /proc/$1 ]] || kill -0 "$1"
}

unlock() {
  trap - EXIT
  rm -f "$root/lock"
}

# Sets `value` to the first line of a file, or to nothing.
load() {
  value=
  IFS= read -r value <"$1"
  [[ $value ]]
}

# Whether process $1 is still the one that was detached with the id $2. The pid alone may have been reused.
is_alive() {
  [[ $1 && $1 != *[!0-9]* ]] || return
  local word

  if [[ -d /proc/self ]]; then
    while IFS= read -rd '' word; do
      [[ $word == "$2" ]] && return
    done <"/proc/$1/cmdline"
    return 1
  fi
  [[ $(ps -ww -o args= -p "$1") == *" $2" ]]
}

is_kept() {
  load "$1/keeper" && is_alive "$value" "${1##*/}"
}

# Runs the call $3 in a bash named $1 with the id $2, which leads its own session and has these functions and the
# variables that follow. They travel in its input, out of sight. The call must close its stdout once it is ready.
detach() {
  local name=$1 id=$2 call=$3 text
  shift 3
  text="$(declare -f; declare -p root bash "$@"); close_inherited; cd /; $call"

  (
    set -m
    $(type -P setsid >/dev/null && echo setsid) "$bash" --norc -c 'exec -a "$1" "$BASH" --norc -c "$2" "$3"' \
      bash "$name" 'eval "$(cat)"' "$id" < <(printf %s "$text") 2>/dev/null &
  )
}

# A descriptor that was handed down could keep a channel open.
close_inherited() {
  local fd
  exec </dev/null
  for fd in /dev/fd/*; do
    fd=${fd##*/}
    [[ $fd == *[!0-9]* ]] || ((fd < 3)) || eval "exec $fd>&-"
  done
}
