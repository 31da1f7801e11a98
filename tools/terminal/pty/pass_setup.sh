# A terminal would garble a command's set-up, so that is taken off the input first, and goes in by descriptor 188.
# Reports come out by 189. See enter.sh.

LC_ALL=C IFS= read -rd '' __talaria_setup || exit
{ printf '%s\0' "$__talaria_setup" 2>/dev/null | __talaria_in_pty 188<&0 <&185 185<&- 189>&2; } 185<&0
