# Reads and drops the records of processes.

# Sets `ended` and `status` for the record $1, and fails if it is still running.
has_ended() {
  if [[ ! -e $1/ended ]]; then
    is_kept "$1" && return 1
    # Its keeper was killed, or the machine was restarted. How it ended is not known.
    (set -C; date +%s >"$1/ended")
  fi
  read -r ended status <"$1/ended"
  [[ $ended && $ended != *[!0-9]* ]] || ended=$now
}

forget() {
  load "$1/name" && [[ ${1%/*}/name-$value -ef $1 ]] && rm -f "${1%/*}/name-$value"
  rm -rf "$1"
}

# Sets `records` to those of the group $1, once the ones that ended long ago are dropped.
list_records() {
  local dir
  records=()

  for dir in "$root/$1"/proc_*; do
    [[ -s $dir/pid ]] || continue

    if has_ended "$dir" && ((now - ended > keep_seconds)) && ! is_kept "$dir"; then
      stop_tree "$dir" && forget "$dir"
    else
      records+=("$dir")
    fi
  done
}

# Sets `dir` to the record $entry in the first of $groups that has one.
find_record() {
  local group
  has_root || fail not_found

  for group in $groups; do
    dir=$root/$group/$entry
    [[ -L $dir ]] && dir=$root/$group/$(readlink "$dir")
    [[ -s $dir/pid ]] || continue

    has_ended "$dir" && ((now - ended > keep_seconds)) && ! is_kept "$dir" || return 0
    stop_tree "$dir" && forget "$dir"
  done
  fail not_found
}

# The fields of the record $1, with the last $tail_bytes of its log.
describe() {
  local file ended= status=
  has_ended "$1"

  for file in meta pid started unfinished; do
    load "$1/$file"
    printf '%s\0' "$value"
  done
  printf '%s\0' "${ended:-$now}" "${ended:+exited}" "$status"

  ((tail_bytes)) && cat "$1/log.old" "$1/log" | tail -c "$tail_bytes" | tr '\000' '\032'
  printf '\0'
}
