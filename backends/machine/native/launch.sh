# Becomes the interpreter. Needs $workspace, $python and $boot. Must run on bash 3.2.

cd -- "$workspace" || exit
unset OLDPWD
[[ $python == \~/* ]] && python=$HOME/${python:2}

# Frames keep off the standard streams from the start: a wrapper or a sitecustomize may print, or read.
exec "$python" -c "$boot" 3<&0 4>&1 </dev/null >&2
