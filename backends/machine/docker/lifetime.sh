# Keeps a container for as long as it is held. Run as: bash -c "$script" NAME ROLE HOLDER [ARGUMENT]
#
# A process that wants to end the container leaves a mark and then looks for holders. A host that joins becomes a holder
# and then looks for marks. One of the two must see the other, so a container that is about to end never says "ready".
#
# Watching forks nothing, so that a command which uses up the process limit does not end the container.

role=$1 holder=$2
marks=/dev/shm/.talaria-ending

is_held() {
  local file name
  for file in /proc/[0-9]*/cmdline; do
    IFS= read -r -d '' name <"$file" && [[ $name == "$holder"* ]] && return 0
  done 2>/dev/null
  return 1
}

may_end() {
  echo >"$marks.$$"
  is_held || return 0
  : >"$marks.$$"
  return 1
}

is_ending() {
  local mark
  for mark in "$marks".*; do
    [[ -s $mark ]] && return 0
  done
  return 1
}

write_secrets() {
  local name length escaped
  umask 077
  while IFS= read -r -d '' name && [[ $name ]]; do
    read -r -d '' length
    escaped=
    ((length == 0)) || read -r -N "$length" escaped

    # A command of another host may be reading the file.
    printf %b "$escaped" >"/run/secrets/.$HOSTNAME.$$" || return
    mv -f "/run/secrets/.$HOSTNAME.$$" "/run/secrets/$name" || return
  done
}

case $role in
  watch)
    # The input is open and silent, so reading it is a sleep. Whoever made the container gets time to join it.
    for ((seconds_left = 30; seconds_left > 0; seconds_left--)); do
      is_held || [[ -e $marks.joined ]] && break
      read -r -t 1
    done
    until ! is_held && may_end; do read -r -t 1; done
    ;;

  lease)
    # The engine closes the input when the host's connection ends, however it ends.
    while read -r; do :; done
    ;;

  enter)
    exec -a "$holder" bash -c "$BASH_EXECUTION_STRING" "$0" hold "$holder" "$3"
    ;;

  hold)
    : >"$marks.joined"
    write_secrets 2>&1 || exit
    for ((tries = 0; tries < 100; tries++)); do
      is_ending || break
      read -r -t 0.05
    done

    if [[ -w $3 ]]; then echo ready; else echo "ready $EUID:${GROUPS[0]}"; fi
    read -r && exec bash -c "$BASH_EXECUTION_STRING" "$0" leave "$holder"
    ;;

  leave)
    if may_end; then
      echo free
      kill 1
    else
      rm -f "$marks.$$"
      echo held
    fi
    ;;
esac
