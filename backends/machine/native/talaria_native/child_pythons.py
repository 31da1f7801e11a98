"""Makes `sys.executable` stand for this interpreter together with the packages that Talaria has given it."""

from __future__ import annotations

import _posixsubprocess
import functools
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from talaria import packages
from talaria_native.host import host

REPORT = 'printf %s "$1"; printf %s "$2" >&2; exit "$3"'


@functools.cache
def install() -> None:
    """`os.environ` is left alone, since any other Python would then get packages that were not built for it."""
    # joblib and multiprocessing call this without `subprocess`.
    fork_exec = functools.partial(_fork_exec, _posixsubprocess.fork_exec)
    vars(_posixsubprocess)["fork_exec"] = fork_exec
    vars(subprocess).update(_fork_exec=fork_exec, _USE_POSIX_SPAWN=False)
    vars(os)["system"] = functools.partial(_system, os.system)


def _fork_exec(fork_exec: Callable[..., int], args: Any, programs: Any, *others: Any) -> int:
    close_fds, kept_fds, cwd, env, *rest = others
    words = [os.fsdecode(word) for word in args or ()]

    if not host.is_fork and (answer := packages.answer_pip(words)):
        status, stdout, stderr = answer
        args, programs = ["sh", "-c", REPORT, "sh", stdout, stderr, str(status)], [b"/bin/sh"]
    elif any(sys.executable in word.split() or word == sys.executable for word in words):
        env = _with_packages(env)
    return fork_exec(args, programs, close_fds, kept_fds, cwd, env, *rest)


def _with_packages(env: list[bytes] | None) -> list[bytes]:
    variables = dict(os.environb) if env is None else dict(entry.partition(b"=")[::2] for entry in env)
    folders = [variables.get(b"PYTHONPATH", b""), *map(os.fsencode, packages.folders())]

    variables[b"PYTHONPATH"] = b":".join(filter(None, folders))
    return [b"=".join(variable) for variable in variables.items()]


def _system(system: Callable[[Any], int], command: Any) -> int:
    if not any(word in os.fsdecode(command) for word in ("pip", sys.executable)):
        return system(command)

    code = subprocess.call(os.fspath(command), shell=True)
    return -code if code < 0 else code << 8
