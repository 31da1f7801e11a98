# File operations that need only bash, and the programs that GNU and busybox both have. Each runs in a subshell. On
# failure it exits non-zero with the system's message on stderr, from which the host derives the errno.

fail() {
  echo "$1" >&2
  exit 1
}

# Sets $real to where a path leads once every link is followed. It need not exist.
follow() {
  local rest=$1/ name target links=0
  real=

  while [[ $rest ]]; do
    name=${rest%%/*}
    rest=${rest#*/}

    if [[ $name == .. ]]; then
      real=${real%/*}
    elif [[ $name == '' || $name == . ]]; then
      continue
    elif [[ -L $real/$name ]]; then
      ((++links <= 40)) || fail 'Too many levels of symbolic links'
      target=$(readlink -- "$real/$name" && echo .) || exit
      [[ $target == /* ]] && real=
      rest=${target%??}/$rest
    else
      real=$real/$name
    fi
  done
  real=${real:-/}
}

real_paths() {
  for path; do
    follow "$path"
    printf '%s\0' "$real"
  done
}

describe() {
  stat -c '%f|%s' "$@"
}

# Prints a line that describes the file. For a regular file, the range follows if it has at most LIMIT bytes. Usage:
# read_part PATH START LENGTH LIMIT
read_part() {
  local line size
  line=$(describe -L -- "$1") || exit
  echo "$line"

  size=${line#*|}
  size=${size%%|*}
  [[ -f $1 ]] && (($3 <= $4 || size - $2 <= $4)) || return 0

  exec <"$1" || exit
  if (($2 == 0)); then head -c "$3"; else tail -c "+$(($2 + 1))" | head -c "$3"; fi
}

require_file() {
  [[ -d $1 ]] && fail 'Is a directory'
  [[ ! -e $1 || -f $1 ]] || fail 'No such device or address'
}

# Replaces a file with the input, in one step. Prints the folders that it made.
# Usage: write_file PATH SIZE [MODE]
write_file() {
  follow "$1"
  require_file "$real"
  target=$real
  folder=${target%/*}
  draft=$folder/.talaria-$$-$RANDOM$RANDOM.tmp
  made=()

  local mode=$3 owner= missing=$folder
  if [[ -e $target ]]; then
    # A rename would replace even a file that its owner has made read-only.
    : >>"$target" || exit
    owner=$(stat -c '%a %u:%g' -- "$target") || exit
    mode=${mode:-${owner% *}}
  fi
  while [[ $missing && ! -e $missing ]]; do
    made+=("$missing")
    missing=${missing%/*}
  done
  [[ -d $missing/ ]] || fail 'Not a directory'

  trap '{ rm -f -- "$draft"; rmdir -- "${made[@]}"; } 2>/dev/null' EXIT
  ((${#made[@]} == 0)) || mkdir -p -- "$folder" || exit
  [[ -z $mode ]] || umask 077
  cat >"$draft" || exit
  [[ $(stat -c %s -- "$draft") == "$2" ]] || fail 'The content was cut short on its way'

  # A change of owner clears the set-user-ID bit, so the mode comes second.
  [[ -z $owner || ${owner#* } == "$EUID:$GROUPS" ]] || chown -- "${owner#* }" "$draft" 2>/dev/null
  [[ -z $mode ]] || chmod -- "$mode" "$draft" || exit
  mv -f -- "$draft" "$target" || exit
  trap - EXIT

  ((${#made[@]} == 0)) || printf '%s\0' "${made[@]}"
}

# Lists breadth first, so that the cap drops the deepest entries. For each folder it prints the path, a NUL, one line
# for each entry, and a NUL. Each line ends in a slash, which no name contains. Usage: list_tree PATH DEPTH MAX_ENTRIES
list_tree() {
  local root=$1 depth=$2 room=$3 queue=('') levels=(1) at from name names some
  cd -- "$root" || exit
  [[ -r . ]] || fail 'Permission denied'
  shopt -s dotglob nullglob

  for ((at = 0; at < ${#queue[@]} && room >= 0; at++)); do
    printf '%s\0' "${queue[at]}"
    if ! cd -- "$root/${queue[at]}" 2>/dev/null || [[ ! -r . ]]; then
      printf 'unreadable\0'
      continue
    fi

    names=(*)
    names=("${names[@]:0:room+1}")
    ((room -= ${#names[@]}))
    for ((from = 0; from < ${#names[@]}; from += 400)); do
      some=("${names[@]:from:400}")
      stat -c '%f %s %n/' -- "${some[@]/#/./}" 2>/dev/null
    done
    printf '\0'

    ((levels[at] < depth)) && for name in "${names[@]}"; do
      [[ -d $name && ! -L $name ]] && queue+=("${queue[at]}$name/") && levels+=($((levels[at] + 1)))
    done
  done
  return 0
}
