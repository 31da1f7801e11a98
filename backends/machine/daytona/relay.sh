# Carries a script's bytes over a session, whose streams are lines of text and whose input has no end.
#
# In:  frames, each a line with a length and then that much base64. The first is the script, the rest are its input,
#      and a length of 0 ends them.
# Out: "!" once input can be sent, then on each stream lines of base64, and "." at its end.

# The SDK holds back a last message of one or two bytes, in case it begins a marker. It may keep the empty line.
say() {
  printf '%s\n\n' "$1"
}

read_frame() {
  local LC_ALL=C length
  read -r length && ((length > 0)) && read -r -N "$length" frame
}

# base64 alone would hold output back until its buffer is full. Both streams are appended to one log, where a line
# that took more than one write could be split by the other's.
encode() {
  local lines
  while lines=$(dd bs=65536 count=1 2>/dev/null | base64 -w 1000) && [[ $lines ]]; do
    say "$lines"
  done
  say .
}

# Deleting a session kills its process group and its descendants. The script is neither, so that what it starts in
# the background can stay.
launch() {
  set -m
  bash -c "$script" <&0 >&3 2>&4 3>&- 4>&- &
}

for program in base64 dd; do
  command -v "$program" >/dev/null || { echo "$program: not found" >&2 && exit 127; }
done

say '!'
read_frame || exit
script=$(printf %s "$frame" | base64 -d && echo .) || exit
script=${script%.}

exec 3> >(encode)
encoders=($!)
exec 4> >(exec 3>&- && encode >&2)
encoders+=($!)
exec 5> >( (launch) )
exec 3>&- 4>&-

# Input that the script has no use for is still read, so that a failure to send always means that the session is lost.
while read_frame; do
  printf %s "$frame" | base64 -d >&5 2>/dev/null
done
exec 5>&-

# The service may end the log when its command exits.
wait "${encoders[@]}" 2>/dev/null
