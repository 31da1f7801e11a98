# Execs the interpreter. Needs $workspace, $python, $options and $boot. Must run on bash 3.2.

cd -- "$workspace" || exit
unset OLDPWD
[[ $python == \~/* ]] && python=$HOME/${python:2}

# As in the sandbox, a set has the same order in every run, and text is UTF-8 whatever the locale.
export PYTHONHASHSEED=${PYTHONHASHSEED:-0}

# Frames use descriptors 3 and 4, because a wrapper or a sitecustomize may use the standard streams.
exec "$python" $options -X utf8 -c "$boot" 3<&0 4>&1 </dev/null >&2
