# Runs helper.py if the machine's python3 can, and helper.sh otherwise. Needs their sources in $python and $bash, and
# $timeout. Both read requests from 3 and write replies to 4.

# No file in the workspace may choose the interpreter, or shadow a program.
cd / || exit
exec 3<&0 4>&1 </dev/null

# The descriptors of all runs count against one limit.
ulimit -Sn 65536 2>/dev/null || ulimit -Sn hard

# -I and -S leave only the standard library on the import path.
output=$(printf %s "$python" | python3 -I -S - "$timeout" 2>/dev/null)
[[ $output == *'helper started'* ]] || eval "$bash"
