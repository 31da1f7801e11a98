"""Blocking file locks. The host never blocks on a lock, so these retry, and other threads run in between."""

import errno
import fcntl
import functools
import os
import time
from collections.abc import Callable
from typing import Any

from talaria.builtin import like_builtin
from talaria.host import host

FIRST_PAUSE_SECONDS = 0.001
LONGEST_PAUSE_SECONDS = 0.05

LOCK_TYPES = {fcntl.LOCK_SH: "shared", fcntl.LOCK_EX: "exclusive", fcntl.LOCK_UN: "none"}


def flock(fd: Any, operation: int, /) -> None:
    """Emscripten's flock reports success without taking a lock."""
    lock_type = LOCK_TYPES.get(operation & ~fcntl.LOCK_NB)
    if lock_type is None:
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))

    host.control("flock", fd if isinstance(fd, int) else fd.fileno(), lock_type)


def _waiting(attempt: Callable[..., Any], waits: Callable[[int], bool]) -> Callable[..., Any]:
    @functools.wraps(attempt)
    def lock(fd: Any, command: int, /, *more: Any) -> Any:
        pause = FIRST_PAUSE_SECONDS
        while True:
            try:
                return attempt(fd, command, *more)
            except BlockingIOError:
                if not waits(command):
                    raise

            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    return like_builtin(lock)


def install() -> None:
    vars(fcntl).update(
        flock=_waiting(flock, lambda command: not command & fcntl.LOCK_NB),
        lockf=_waiting(fcntl.lockf, lambda command: not command & fcntl.LOCK_NB),
        fcntl=_waiting(fcntl.fcntl, lambda command: command in (fcntl.F_SETLKW, fcntl.F_OFD_SETLKW)),
    )
    vars(os).update(lockf=_waiting(os.lockf, lambda command: command == os.F_LOCK))
