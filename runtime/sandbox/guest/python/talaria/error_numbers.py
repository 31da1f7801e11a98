"""Gives errors Linux's numbers and messages. The C library keeps Emscripten's, in which ENOENT is 44."""

import errno
import gc
import os
import sys
from typing import Any

from talaria.builtin import like_builtin
from talaria.linux_errors import ERRORS

MESSAGES = dict(ERRORS.values())
C_NUMBERS: dict[str, int] = {name: getattr(errno, name) for name in ERRORS if hasattr(errno, name)}
TO_LINUX = {number: ERRORS[name][0] for name, number in C_NUMBERS.items()}
C_MESSAGES = {number: os.strerror(number) for number in TO_LINUX}

# CPython's own table, from which `OSError(number, message)` picks a subclass.
[_classes] = (
    each
    for each in gc.get_referrers(BrokenPipeError)
    if type(each) is dict and each.get(errno.EPIPE) is BrokenPipeError
)
_linux_classes = {TO_LINUX[number]: kind for number, kind in _classes.items()}


def install() -> None:
    """Must come before the import of any module that keeps an error number in a table."""
    for module in [errno, *filter(None, map(sys.modules.get, ["pathlib", "pathlib._os", "socket"]))]:
        vars(module).update({name: ERRORS[name][0] for name in ERRORS if module is errno or name in vars(module)})
    if socket := sys.modules.get("socket"):
        vars(socket)["_blocking_errnos"] = {errno.EAGAIN}

    codes: Any = errno.errorcode
    codes.clear()
    codes.update({number: name for name, (number, _message) in ERRORS.items()})
    vars(os)["strerror"] = like_builtin(strerror)


def strerror(code: int, /) -> str:
    """Translates an error code to a message."""
    return MESSAGES.get(code) or f"Unknown error {code:d}"


def to_linux(number: int) -> int:
    return TO_LINUX.get(number, number)


def activate() -> int:
    """Returns the address of the function that `pyodide.ts` must call in place of `OSError` from now on."""
    _classes.clear()
    _classes.update(_linux_classes)
    return id(_create)


def _create(*args: Any, **keywords: Any) -> OSError:
    # Only C code pairs a number with the message that it has in Emscripten.
    if len(args) >= 2 and type(args[0]) is int and args[0] in C_MESSAGES and C_MESSAGES[args[0]] == args[1]:
        number = TO_LINUX[args[0]]
        args = (number, MESSAGES[number], *args[2:])
        if number == C_NUMBERS["EINTR"]:
            return _not_an_interruption(args)

    error: OSError = type.__call__(OSError, *args, **keywords)
    return error


def _not_an_interruption(args: tuple[Any, ...]) -> OSError:
    """Linux's EFBIG is Emscripten's EINTR, and a buffered file would retry for ever if it found that in `errno`."""
    text = str(type.__call__(OSError, *args))
    members = {"errno": args[0], "__str__": lambda _self: text, "__module__": "builtins"}

    error: OSError = type("OSError", (OSError,), members)(*args)
    vars(OSError)["errno"].__set__(error, None)
    return error
