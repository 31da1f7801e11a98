# Runs $__talaria_inside on a new terminal, with whichever program the machine has for that. Must run on bash 3.2.
# Descriptors: 180 is the input, 181 the output, 182 the lifeline, and 183 takes the exit status, which not every
# "script" passes on.

export __talaria_bash=$BASH

# The programs below change these.
__talaria_restore=$(declare -p SHELL SCRIPT LC_CTYPE 2>/dev/null || :)
export __talaria_restore

__talaria_open_terminal() {
  local enter='exec "$__talaria_bash" --norc -c "$__talaria_inside" bash'

  if type -P script >/dev/null && [[ $OSTYPE == linux* ]]; then
    SHELL=/bin/sh script -q -c "$enter" /dev/null
  elif type -P script >/dev/null; then
    script -q /dev/null /bin/sh -c "$enter"
  elif type -P python3 >/dev/null; then
    python3 -I -c "$__talaria_relay" /bin/sh -c "$enter"
  else
    echo 'A pty needs the program "script" (of util-linux) or python3, and this machine has neither.' >&2
  fi
}

# The terminal has a session of its own, which a signal to this group does not reach. So a process of this group holds
# a pipe open, and inside.sh watches for its end. It outlasts SIGTERM, to leave the command time to tidy up.
{
  "$BASH" --norc -c 'trap "" TERM; echo $$; exec sleep 2147483647' </dev/null 2>/dev/null 180<&- 181>&- | {
    trap : TERM
    read -r holder
    status=$(__talaria_open_terminal 182<&0 183>&1 <&180 >&181 2>&184 180<&- 181>&- 184>&-)
    kill -s KILL "$holder"
    exit "${status:-127}"
  }
} 180<&0 181>&1 184>&2 2>/dev/null
exit
