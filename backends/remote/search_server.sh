# Serves one search. A request is a verb and an argument, each ended by a NUL. Its answer is a run of records, each a
# letter, a value and a NUL, of which the last is ".". Builtins do nearly all of it: a process for each file is slow.

LC_ALL=C
unset GLOBIGNORE
shopt -s dotglob nullglob
CHUNK=262144
rg_args=()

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

  if rg --no-config --crlf --no-context-separator --max-columns-preview --version &>/dev/null </dev/null; then say r; fi
}

# d or f and a name, for each folder and regular file. ! if the folder is closed to us.
list() {
  local path
  [[ -r $1 && -x $1 ]] || { say '!'; return; }

  for path in "${1%/}"/*; do
    if [[ -L $path ]]; then
      continue
    elif [[ -f $path ]]; then
      printf 'f%s\0' "${path##*/}"
    elif [[ -d $path ]]; then
      printf 'd%s\0' "${path##*/}"
    fi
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

# t and a piece of the file, as far as its first NUL, which is z: ripgrep would read no further, unless it is UTF-16.
text() {
  local piece started=
  [[ -f $1 ]] || return
  [[ -r $1 ]] || { say '!'; return; }

  while IFS= read -r -d '' -n "$CHUNK" piece || { say t "$piece"; false; }; do
    if [[ -z $started && ($piece == $'\xff\xfe'* || $piece == $'\xfe\xff'*) ]]; then
      bytes "$1"
      break
    fi

    started=1
    say t "$piece"
    if ((${#piece} < CHUNK)); then
      say z
      break
    fi
  done <"$1"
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
    locate | list | rules | text | bytes)
      "$verb" "$argument"
      say .
      ;;
    argument) rg_args+=("$argument") ;;
    rg)
      rg "${rg_args[@]}" </dev/null
      exit
      ;;
  esac
done
