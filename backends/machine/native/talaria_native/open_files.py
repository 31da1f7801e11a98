"""The files that a session has open for writing, whether Python or C opened them."""

from __future__ import annotations

import contextlib
import fcntl
import os
import stat

from talaria_native.changes import path_of


def paths() -> list[str]:
    found = []
    for descriptor in _descriptors():
        with contextlib.suppress(OSError):
            found.append(path_of(descriptor))
    return found


def close_all() -> None:
    """Drops their locks, and makes later writes fail. Their numbers stay taken, since objects still hold them."""
    with open(os.devnull, "rb") as unwritable:
        for descriptor in _descriptors():
            os.dup2(unwritable.fileno(), descriptor, inheritable=False)


def _descriptors() -> list[int]:
    found = []
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            is_writable = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_WRONLY | os.O_RDWR)
            if is_writable and stat.S_ISREG(os.fstat(descriptor).st_mode):
                found.append(descriptor)
    return found
