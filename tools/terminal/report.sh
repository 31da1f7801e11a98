# Defines how a shell tells the host its folder and its exported variables. Must run on bash 3.2.

# A copy of stderr that the command's own redirections leave alone.
exec 187>&2

# Sends text of one kind, quoted to a single line. Background jobs write to the same pipe, so it goes in frames that
# are small enough for any system to write whole. An empty frame ends it.
__talaria_send() {
  builtin local LC_ALL=C text at
  builtin printf -v text %q "$2"
  for ((at = 0; at < ${#text} + 448; at += 448)); do
    builtin printf '\036%s%s%s\n' "$__talaria_mark" "$1" "${text:at:448}"
  done >&187
}

__talaria_describe() {
  __talaria_send "$1" "$(builtin export -p; builtin printf %s "$__talaria_mark"; builtin pwd; builtin printf .)"
}

# Reports once, however often it is called, and leaves $? as it was.
__talaria_report() {
  builtin local __talaria_status=$?
  builtin set +v
  [[ ${__talaria_reported-} ]] || __talaria_describe F
  __talaria_reported=1
  builtin return $__talaria_status
}

# "&& :" keeps a failed status from tripping "set -e". The redirection hides all of it from "set -x".
__talaria_on_exit='{ __talaria_report && :; } &>/dev/null;'
trap "$__talaria_on_exit" EXIT
