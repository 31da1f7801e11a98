"""The machine's user, name and system. Emscripten makes them up, so the terminal is asked for them instead.

Only a script's own code asks. A library reads them to learn the interpreter's platform, or to make a unique name, and
should not cause a tool call by that.
"""

import errno
import functools
import getpass
import os
import platform
import socket
import sys
from collections.abc import Callable
from typing import Any

from talaria.builtin import like_builtin
from talaria.max_size import LIBRARIES
from talaria.terminal_call import TerminalCall

USER_VARIABLES = ("LOGNAME", "USER", "LNAME", "USERNAME")

_sandbox_uname = os.uname
_sandbox_sysconf = os.sysconf


def install() -> None:
    for name in USER_VARIABLES:
        os.environ.pop(name, None)

    vars(getpass).update(getuser=getuser)
    vars(os).update(getlogin=like_builtin(lambda: _ask("id -un")))
    vars(socket).update(gethostname=lambda: "localhost")

    _answer_scripts(socket, gethostname=lambda: _ask("uname -n"))
    _answer_scripts(socket, getfqdn=lambda name="": name.strip() or _ask("uname -n"))
    _answer_scripts(os, getuid=lambda: int(_ask("id -u")), getgid=lambda: int(_ask("id -g")))
    _answer_scripts(os, uname=_uname, sysconf=_sysconf)
    _answer_scripts(
        platform,
        uname=lambda: platform.uname_result(*_uname()),
        system=lambda: _uname().sysname,
        node=lambda: _uname().nodename,
        release=lambda: _uname().release,
        version=lambda: _uname().version,
        machine=lambda: _uname().machine,
        platform=lambda *_args, **_options: "{0.sysname}-{0.release}-{0.machine}".format(_uname()),
    )


def getuser() -> str:
    """Gets the user's name from the environment, or else from the terminal."""
    return next(filter(None, map(os.environ.get, USER_VARIABLES)), None) or _ask("id -un")


def _answer_scripts(module: object, **answers: Callable[..., object]) -> None:
    for name, answer in answers.items():
        setattr(module, name, like_builtin(_by_caller(getattr(module, name), answer)))


def _by_caller(for_libraries: Callable[..., object], for_scripts: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(for_libraries)
    def choose(*args: Any, **options: Any) -> object:
        caller = sys._getframe(1).f_code.co_filename

        # An executor calls what a script has given it.
        is_library = caller.startswith(LIBRARIES) and not caller.endswith("concurrent/futures/thread.py")
        return (for_libraries if is_library else for_scripts)(*args, **options)

    return choose


def _uname() -> os.uname_result:
    """A run that may not use the terminal has only the sandbox to describe, which has no name."""
    try:
        system, node, release, *version, machine = _ask("uname -snrvm").split(" ")
    except PermissionError:
        system, _, release, *version, machine = _sandbox_uname()
        node = ""
    return os.uname_result((system, node, release, " ".join(version), machine))


def _sysconf(name: str | int, /) -> int:
    if name in ("SC_PHYS_PAGES", "SC_AVPHYS_PAGES"):
        raise OSError(errno.ENOTSUP, "A script cannot see the machine's memory. Run `free` with subprocess.run")
    return _sandbox_sysconf(name)


@functools.cache
def _ask(command: str) -> str:
    call = TerminalCall(f"exec {command}", command.split()[0])
    call.start()

    outcome = call.wait()
    if outcome.returncode != 0:
        raise OSError(f"`{command}` failed: {os.fsdecode(outcome.stderr).strip()}")
    return os.fsdecode(outcome.stdout).strip()
