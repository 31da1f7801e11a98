"""The payload of a `CHANGE` frame, as `readChange` in `native_process.ts` reads it."""

from __future__ import annotations

import os
import sys

# Before a path is written, made or removed; before one is renamed; and before another program changes anything.
WRITE, RENAME, COMMAND = "write", "rename", "command"
# Before a file is opened to be read and written, with its content left as it is.
UPDATE = "update"
# After a change that was found only by comparing.
CREATED, REPLACED = "created", "replaced"

F_GETPATH = 50


def describe_change(action: str, *paths: str) -> bytes | None:
    """Returns None if the host need not know."""
    if paths and all(path.startswith(("/dev/", "/proc/")) or not path.startswith("/") for path in paths):
        return None
    return b"\0".join(map(os.fsencode, (action, *paths)))


def action_of_open(flags: int) -> str:
    return UPDATE if flags & os.O_RDWR and not flags & os.O_TRUNC else WRITE


def path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, F_GETPATH, bytes(1024)).partition(b"\0")[0])
    return os.readlink(f"/proc/self/fd/{descriptor}")


def real_path(path: str, *, follows_link: bool) -> str:
    folder, name = os.path.split(path.rstrip("/") or "/")
    if follows_link or name in (".", ".."):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(folder), name)
