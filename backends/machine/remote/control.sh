# The control shell's loop. Each request is a line. `run`, `start` and `send` are followed by that many bytes and a NUL.
# When the input ends, as it does if the host dies or the connection is lost, the helper's input is closed and the
# shells that are still watched are killed.

watched=' '
trap 'for shell in $watched; do end_tree "$shell"; done' EXIT
trap exit HUP PIPE TERM

# The mark is read from the input. In the script it would show in /proc/PID/cmdline, which a request may read.
IFS= read -r mark || exit

# 3 carries answers. 4 carries the output of each helper, and then a mark. 5 is the helper's input.
# Bash carries on after a failed redirection, and the host would then wait for ever for the mark on 4.
exec 3>&1 4>&2 2>/dev/null 5>/dev/null || exit
printf %s "$mark" >&4
printf %s "$mark"

read_text() {
  # Older versions can only read a byte at a time.
  head=
  ((BASH_VERSINFO < 5)) || IFS= read -rN "$argument" head
  IFS= read -rd '' rest || exit
}

run_helper() {
  exec >&4 3>&- 4>&- 5>&-
  (eval "$head$rest") 2>&1
  printf %s "$mark"

  # The host may send more before it sees the mark, and a broken pipe would end the control shell.
  exec cat >/dev/null
}

while read -r verb argument; do
  case $verb$watched in
    watch*) watched="$watched$argument " ;;
    forget*" $argument "*) watched="${watched%% $argument *} ${watched#* $argument }" ;;
    run*)
      read_text
      errors=$(eval "$head$rest" 2>&1 >&3 3>&- 4>&- 5>&- </dev/null)
      printf %s "$mark$? $errors$mark"
      ;;
    start*)
      read_text
      exec 5> >(run_helper)
      ;;
    send*)
      read_text
      printf %s "$head$rest" >&5
      ;;
    stop*) exec 5>/dev/null ;;
  esac
done
