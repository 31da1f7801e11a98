# Does the work of helper.py with bash 4.1 or later, files.sh, and the programs that GNU and busybox both have.
#
# This shell holds a real descriptor for each open file. Bash cannot seek, so each read and write opens the same file
# anew through /proc/self/fd, which still leads to it after it is renamed or removed.

set +o posix -o pipefail
fds=()
flags_of=()
mask=$((8#$(umask)))

STAT_FORMAT='%f|%s|%d|%i|%h|%u|%g|%b|%X %x|%Y %y|%Z %z'
REMEDY='To allow it, install python3 on the backend.'

exists() {
  [[ -e $1 || -L $1 ]]
}

# Fails with the system's own reason unless something is there.
require() {
  exists "$1" || stat -- "$1" >/dev/null || exit
}

# Sets the umask so that the next file created gets at most this mode.
limit_mode() {
  local octal
  printf -v octal %o $((mask | ~$1 & 8#777))
  umask "$octal"
}

# With fewer than five digits, GNU's chmod leaves a folder's set-group-ID bit as it is.
set_mode() {
  local octal
  printf -v octal %05o "$2"
  chmod "$octal" "$1"
}

# Sets $file to the path of a handle's file. Usage: use HANDLE [r|w ERROR]
use() {
  file=/proc/self/fd/${fds[$1]}
  [[ ${flags_of[$1]} == *$2* ]] || fail "$3"
}

# Runs a command that opens $file. A descriptor keeps its access whatever the mode becomes, so a permission that is
# missing is added for that long. Usage: with_permission r|w COMMAND...
with_permission() {
  local permission=$1 status
  shift
  test "-$permission" "$file" && exec "$@"

  chmod "u+$permission" "$file" 2>/dev/null ||
    fail "EACCES The file's permissions no longer allow this, and the backend must open it again. $REMEDY"
  "$@"
  status=$?
  chmod "u-$permission" "$file" && return "$status"
}

op_ping() { :; }
op_real_path() { follow "$1" && printf %s "$real"; }
op_stat() { exec stat -L -c "$STAT_FORMAT" "$1"; }
op_lstat() { exec stat -c "$STAT_FORMAT" "$1"; }
op_umask() { printf %d "$mask"; }
op_rmdir() { exec rmdir "$1"; }
op_unlink() { exec unlink "$1"; }
op_link() { exec link "$1" "$2"; }

op_statfs() {
  [[ -L $1 ]] && set -- "${1%/*}/"
  require "$1"
  exec stat -f -c '%S|%b|%f|%a|%c|%d' "$1"
}

op_readlink() {
  require "$1"
  [[ -L $1 ]] || fail EINVAL
  exec readlink -n "$1"
}

op_list() {
  require "$1"
  [[ -d $1 && ! -L $1 ]] || fail ENOTDIR
  [[ -r $1 ]] || fail EACCES
  cd -P "$1" || exit

  shopt -s dotglob nullglob
  local names=(./*) from
  for ((from = 0; from < ${#names[@]}; from += 400)); do
    # An entry may have been removed since.
    stat -c '%f %i %n/' "${names[@]:from:400}" 2>/dev/null
  done
  return 0
}

op_access() {
  require "$1"
  [[ -L $1 ]] && return
  (($2 & 4)) && [[ ! -r $1 ]] && fail EACCES
  (($2 & 2)) && [[ ! -w $1 ]] && fail EACCES
  (($2 & 1)) && [[ ! -x $1 ]] && fail EACCES
  return 0
}

op_mkdir() {
  limit_mode "$2"
  mkdir "$1" || exit
  ((($2 & 8#1000) == 0)) || chmod +t "$1"
}

op_rename() {
  # Between two mounts mv would copy. A folder can never be linked, but the attempt tells whether the mounts differ.
  local said
  said=$(link "${1%/*}/." "${2%/*}/.talaria-$RANDOM$RANDOM" 2>&1)
  [[ $said == *[Cc]'ross-device link' || $said == *'Not a directory' ]] && fail "$said"
  require "$1"

  if exists "$2"; then
    [[ $(stat -c %d:%i "$1") == "$(stat -c %d:%i "$2")" ]] && return
    [[ -d $2 && ! -L $2 && (! -d $1 || -L $1) ]] && fail EISDIR
  fi

  said=$(mv -fT "$1" "$2" 2>&1) && return
  [[ $said == *"' is a directory" || $said == *' are the same file' ]] &&
    fail "ENOTSUP The backend's mv refuses this rename, because it follows a symbolic link. $REMEDY"
  fail "$said"
}

# Usage: op_symlink PATH TARGET
op_symlink() {
  exists "$1" && fail EEXIST
  exec ln -sT -- "$2" "$1"
}

op_chmod() {
  [[ -L $1 ]] && fail ENOTSUP
  set_mode "$1" "$2"
}

op_chown() {
  local owner=
  require "$1"
  (($2 < 0)) || owner=$2
  (($3 < 0)) || owner=$owner:$3
  [[ -z $owner ]] || exec chown -h "$owner" "$1"
}

# Usage: set_time PATH -a|-m NANOSECONDS
set_time() {
  local digits=0000000000${3#-}
  local seconds=${3%%[0-9]*}$((10#${digits:0:${#digits}-9}))

  # Busybox takes no fraction.
  touch -ch "$2" -d "@$seconds.${digits: -9}" "$1" 2>/dev/null || touch -ch "$2" -d "@$seconds" "$1"
}

op_utime() {
  require "$1"
  set_time "$1" -a "$2" && set_time "$1" -m "$3"
}

# Sets $fd, unless the file is already there. Usage: create PATH MODE
create() {
  limit_mode "$2"
  set -C
  exec {fd}>"$1"
  local status=$?
  set +C
  limit_mode 8#777
  ((status == 0)) || return

  # Bash asks for 0666, and a default ACL would override the mask.
  (($2 == 8#666)) || set_mode "/proc/self/fd/$fd" $(($2 & ~mask)) 2>/dev/null
  return 0
}

# Sets $fd. Usage: open_existing PATH FLAGS
open_existing() {
  exists "$1" || stat -- "$1" >/dev/null || return
  [[ $2 == *d* && (! -d $1 || -L $1) ]] && echo ENOTDIR && return 1
  [[ -L $1 ]] && echo ELOOP && return 1
  [[ -d $1 && $2 == *[wct]* ]] && echo EISDIR && return 1
  [[ ! -d $1 && ! -f $1 ]] && echo ENXIO && return 1

  # Only `<` never creates a file.
  if [[ $2 == *r* || -r $1 ]]; then exec {fd}<"$1"; else exec {fd}>>"$1"; fi || return

  local file=/proc/self/fd/$fd
  if [[ -L $1 ]]; then
    echo ELOOP && false
  elif [[ $2 == *t* ]]; then
    : >"$file"
  elif [[ $2 == *w* ]]; then
    : >>"$file"
  fi && return
  exec {fd}<&-
  return 1
}

# Usage: op_open HANDLE PATH FLAGS MODE
op_open() {
  # In a redirection, bash would take /dev/tcp/HOST/PORT for a connection. The second slash prevents that.
  local path=/$2 fd=

  if [[ $3 != *c* ]]; then
    open_existing "$path" "$3"
  elif [[ $3 == *x* ]]; then
    if exists "$path"; then echo EEXIST && false; else create "$path" "$4"; fi
  else
    # Another program may create it first.
    { ! exists "$path" && create "$path" "$4" 2>/dev/null; } ||
      if exists "$path"; then open_existing "$path" "$3"; else create "$path" "$4"; fi
  fi || return

  fds[$1]=$fd
  flags_of[$1]=$3
}

op_close() {
  local fd=${fds[$1]}
  unset "fds[$1]" "flags_of[$1]"
  exec {fd}<&-
}

op_fstat() { use "$1" && op_stat "$file"; }
op_fchmod() { use "$1" && set_mode "$file" "$2"; }
op_sync() { exec dd if=/dev/null conv=notrunc,fsync status=none >&"${fds[$1]}"; }

op_read() {
  use "$1" r EBADF
  (($3 == 0)) || with_permission r dd "if=$file" "bs=$3" count=1 "skip=$2" iflag=skip_bytes,fullblock status=none
}

# One block makes it one system call, so that the appends of two programs never mix.
op_write() {
  use "$1" w EBADF
  local place=("seek=$2" oflag=seek_bytes)
  [[ ${flags_of[$1]} == *a* ]] && place=(oflag=append)

  (($3 == 0)) || { printf %s "$data" | base64 -d; } 2>/dev/null |
    with_permission w dd "of=$file" "bs=$3" "${place[@]}" iflag=fullblock conv=notrunc status=none || exit
  printf %d "$3"
}

op_truncate() {
  use "$1" w EINVAL
  with_permission w truncate -s "$2" "$file"
}

op_lock_file() {
  local -A options=([shared]=-s [exclusive]=-x [none]=-u)
  local said
  type -P flock >/dev/null || op_lock_range
  said=$(flock -n "${options[$2]}" "${fds[$1]}" 2>&1) || fail "${said:-EAGAIN}"
}

op_lock_range() { fail "ENOLCK The backend cannot hold this lock with bash alone. $REMEDY"; }
op_find_lock() { op_lock_range; }

[[ -e /proc/self/fd/3 ]] || fail 'It has neither python3 nor /proc.'
IFS= read -r -t "$timeout" -u 3 mark || exit
printf %s "$mark"

while read -r -t "$timeout" -u 3 -a words; do
  # A request arrives whole, and a timeout here would cost a system call for each byte.
  data=
  ((words[0] == 0)) || read -r -u 3 -N "${words[0]}" data || exit

  arguments=()
  for word in "${words[@]:2}"; do
    printf -v word %b "$word"
    arguments+=("$word")
  done

  if [[ ${words[1]} == open || ${words[1]} == close ]]; then
    # These change this shell's descriptors, so they cannot run in a subshell. They print only if they fail.
    printf %s "$mark"
    "op_${words[1]}" "${arguments[@]}" 2>&1
    printf %s "$mark"
  elif errors=$("op_${words[1]}" "${arguments[@]}" 2>&1 >&4); then
    printf %s "$mark$mark"
  else
    printf %s "$mark${errors:-EIO}$mark"
  fi
done
