"""The relay's side of `seccomp.py`. It tells the host which file a held call may change, and then lets it go on."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import struct
from collections.abc import Callable

from talaria_native import seccomp
from talaria_native.changes import COMMAND, RENAME, WRITE, action_of_open, describe_change, real_path

RECEIVE, SEND = 0xC0502100, 0xC0182101
NOTIFICATION = struct.Struct("QIIiIQ6Q")
RESPONSE = struct.Struct("QqiI")
CONTINUE = 1

AT_FDCWD = -100
PATH_MAX = 4096
RENAME_EXCHANGE = 2

# The position of each path among a call's arguments. In a call with "at" in its name, a folder comes just before it.
# fmt: off
PATHS = {
    "open": [0], "creat": [0], "truncate": [0], "chmod": [0], "mkdir": [0], "rmdir": [0], "unlink": [0], "link": [1],
    "symlink": [1], "rename": [0, 1], "openat": [1], "openat2": [1], "fchmodat": [1], "fchmodat2": [1], "mkdirat": [1],
    "unlinkat": [1], "linkat": [3], "symlinkat": [2], "renameat": [1, 3], "renameat2": [1, 3],
}
# fmt: on
FOLLOW_LINKS = ("open", "creat", "truncate", "chmod", "fchmod")

# Gives the host's reason if the change must not be made.
Announce = Callable[[bytes], "bytes | None"]


def serve(listener: int, announce: Announce) -> None:
    names = {number: name for name, number in seccomp.MACHINES[os.uname().machine][2].items()}
    interpreter = os.readlink("/proc/self/exe")

    while True:
        notification = bytearray(NOTIFICATION.size)
        try:
            fcntl.ioctl(listener, RECEIVE, notification)
        except (FileNotFoundError, InterruptedError):  # The caller was interrupted, or killed.
            continue
        call_id, pid, _, number, _, _, *arguments = NOTIFICATION.unpack(notification)

        try:
            # As in the sandbox, what other programs change is recorded only in an atomic run.
            is_python = os.readlink(f"/proc/{pid}/exe") == interpreter
            changes = _changes_of(names[number], pid, arguments) if is_python else [describe_change(COMMAND)]
        except (OSError, ValueError, OverflowError, struct.error):  # The call will fail too, or its process is opaque.
            changes = [describe_change(COMMAND)]

        is_refused = any(announce(change) for change in changes if change)
        response = (call_id, 0, -errno.EFBIG, 0) if is_refused else (call_id, 0, 0, CONTINUE)
        with contextlib.suppress(FileNotFoundError):
            fcntl.ioctl(listener, SEND, RESPONSE.pack(*response))


def _changes_of(name: str, pid: int, arguments: list[int]) -> list[bytes | None]:
    if name == "fchmod":
        return [describe_change(WRITE, os.readlink(f"/proc/{pid}/fd/{_as_int(arguments[0])}"))]

    flags = arguments[seccomp.FLAGS_ARGUMENT[name]] if name in seccomp.FLAGS_ARGUMENT else os.O_WRONLY
    if name == "openat2":
        (flags,) = struct.unpack("Q", _read(pid, arguments[2], 8))
    if not flags & seccomp.WRITING:
        return []

    paths = [_path_at(position, name, pid, arguments) for position in PATHS[name]]
    if len(paths) == 1:
        return [describe_change(action_of_open(flags), *paths)]

    is_exchange = name == "renameat2" and arguments[4] & RENAME_EXCHANGE
    return [describe_change(RENAME, *paths), describe_change(RENAME, *reversed(paths)) if is_exchange else None]


def _path_at(position: int, name: str, pid: int, arguments: list[int]) -> str:
    path = os.fsdecode(_read(pid, arguments[position], PATH_MAX).partition(b"\0")[0])
    folder = _as_int(arguments[position - 1]) if name.endswith(("at", "at2")) and name != "creat" else AT_FDCWD

    if not path.startswith("/"):
        path = os.path.join(os.readlink(f"/proc/{pid}/cwd" if folder == AT_FDCWD else f"/proc/{pid}/fd/{folder}"), path)
    return real_path(path, follows_link=name.startswith(FOLLOW_LINKS))


def _read(pid: int, address: int, length: int) -> bytes:
    """Gives fewer bytes if the memory ends sooner."""
    memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
    try:
        return os.pread(memory, length, address)
    finally:
        os.close(memory)


def _as_int(argument: int) -> int:
    return (argument & 0x7FFFFFFF) - (argument & 0x80000000)
