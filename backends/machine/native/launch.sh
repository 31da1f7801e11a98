# Execs the interpreter. Needs $workspace, $python, $options and $boot. Must run on bash 3.2.

cd -- "$workspace" || exit
unset OLDPWD
[[ $python == \~/* ]] && python=$HOME/${python:2}

# Frames use descriptors 3 and 4, because a wrapper or a sitecustomize may use the standard streams.
exec "$python" $options -c "$boot" 3<&0 4>&1 </dev/null >&2
