# The loop of a host's standing shell. Each request is a line, and `run` is followed by that many bytes and a NUL.
# When the input ends, as it does if the host dies or the connection is lost, the shells that are still watched end too.

watched=' '
trap 'for shell in $watched; do end_tree "$shell"; done' EXIT
trap exit HUP PIPE TERM

exec 3>&1
printf %s "$mark"

while read -r verb argument; do
  case $verb$watched in
    watch*) watched="$watched$argument " ;;
    forget*" $argument "*) watched="${watched%% $argument *} ${watched#* $argument }" ;;
    run*)
      # Older versions can only read a byte at a time.
      head=
      ((BASH_VERSINFO < 5)) || IFS= read -rN "$argument" head
      IFS= read -rd '' rest || exit

      errors=$(eval "$head$rest" 2>&1 >&3 3>&- </dev/null)
      printf %s "$mark$? $errors$mark"
      ;;
  esac
done
