# Serves one search. A request is a verb and an argument, each ended by a NUL. Its answer is a run of records, each a
# letter, a value and a NUL, of which the last is ".". Builtins do nearly all of it: a process for each file is slow.
# "first" and "next" have no answer: they set the list of arguments for the requests after them.

LC_ALL=C
unset GLOBIGNORE
shopt -s dotglob nullglob
CHUNK=262144
MAX_LOG=33554432
arguments=()

say() { printf '%s%s\0' "$1" "${2-}"; }

# d or f and the real path, then r if there is a ripgrep that knows our options. Or else e and what is wrong.
locate() {
  local real problem

  if [[ -d $1 ]]; then
    cd -P -- "$1" 2>/dev/null || { say e denied; return; }
    say d "$PWD"
  elif [[ -f $1 ]]; then
    real=$(readlink -f -- "$1" && echo .) || { say e failed; return; }
    real=${real%$'\n.'}
    cd -- "${real%/*}/" || { say e failed; return; }
    say f "$real"
  elif [[ -e $1 ]]; then
    say e special
    return
  else
    problem=$({ : <"$1"; } 2>&1)
    case $problem in
      *'Permission denied') say e denied ;;
      *'symbolic links' | *'link loop') say e loop ;;
      *) say e missing ;;
    esac
    return
  fi

  if rg --no-config --crlf --no-context-separator --max-columns-preview --include-zero --version &>/dev/null </dev/null; then say r; fi
}

# d, f or l and a name, for each folder, regular file, and link or special file. ! if the folder is closed to us.
list() {
  local path
  [[ -r $1 && -x $1 ]] || { say '!'; return; }

  for path in "${1%/}"/*; do
    if [[ -L $path ]]; then
      printf 'l%s\0' "${path##*/}"
    elif [[ -f $path ]]; then
      printf 'f%s\0' "${path##*/}"
    elif [[ -d $path ]]; then
      printf 'd%s\0' "${path##*/}"
    else
      printf 'l%s\0' "${path##*/}"
    fi
  done
}

# d or l and a path, for each folder and each link to one.
subfolders() {
  local path
  for path in "${1%/}"/*/; do
    if [[ -L ${path%/} ]]; then say l "${path%/}"; else say d "${path%/}"; fi
  done
}

# g if the folder is the top of a repository. Then, for each ignore file, i and its name, and its content as an answer.
rules() {
  local name
  if [[ -e $1/.git ]]; then say g; fi

  for name in .gitignore .ignore .rgignore .git/info/exclude; do
    if [[ -f $1/$name ]]; then
      say i "$name"
      text "$1/$name"
      say .
    fi
  done
}

# t and a piece of the file, as far as its first NUL, which is z. That spares copying a large binary file.
text() {
  local piece
  [[ -f $1 ]] || return
  [[ -r $1 ]] || { say '!'; return; }

  while IFS= read -r -d '' -n "$CHUNK" piece || { say t "$piece"; false; }; do
    say t "$piece"
    if ((${#piece} < CHUNK)); then
      say z
      break
    fi
  done <"$1"
}

# The first bytes of a file, as t and z. The first argument says how many. - if it is not a regular file.
sample() {
  local piece left=${arguments[0]}
  [[ -f $1 && ! -L $1 ]] || { say -; return; }
  ((left > 0)) || return
  [[ -r $1 ]] || { say '!'; return; }

  while ((left > 0)) && { IFS= read -r -d '' -n "$left" piece || { say t "$piece"; false; }; }; do
    if ((${#piece} < left)); then printf 't%s\0z\0' "$piece"; else say t "$piece"; fi
    left=$((left - ${#piece} - 1))
  done <"$1"
}

# ripgrep's output as it is, and the mark that was given. Then s and its status, and e and its error output.
ripgrep() {
  local log status
  { log=$(rg "${arguments[@]}" 2>&1 >&3 </dev/null); } 3>&1
  status=$?

  printf %s "$1"
  say s "$status"
  say e "${log:0:MAX_LOG}"
}

# b and the whole file in base64.
bytes() {
  [[ -f $1 ]] || return
  [[ -r $1 ]] || { say '!'; return; }

  printf b
  base64 <"$1" || exit
  printf '\0'
}

while IFS= read -r -d '' verb && IFS= read -r -d '' argument; do
  case $verb in
    locate | list | subfolders | rules | text | sample | bytes | ripgrep)
      "$verb" "$argument"
      say .
      ;;
    first) arguments=("$argument") ;;
    next) arguments+=("$argument") ;;
  esac
done
