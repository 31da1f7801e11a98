# Runs one script in a process group of its own. Marks on both outputs tell the host where the script's output starts
# and ends, as a login shell may print before it, and a job may hold the outputs after it.
#
# It reads $script and $mark from its input, with any secrets, so that no process list shows those.

IFS= read -rd '' prelude || exit
eval "$prelude"
unset prelude

# Hide bash's own message about how the script ended, which is not the script's output.
exec 3>&2 2>/dev/null
printf %s "$mark"
printf %s "$mark" >&3

set -m
bash --norc -c "$script" bash <&0 2>&3 3>&- &
set +m
printf %s "$mark$!:$$$mark" >&3

wait $!
status=$?
kill -0 -- -$! && status="$status with jobs"

printf %s "$mark"
printf %s "$mark$status$mark" >&3
