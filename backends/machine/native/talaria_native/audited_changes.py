"""Finds the script's changes to files on a system without `seccomp.py`, such as macOS.

An audit hook announces those that Python makes. Comparing the workspace finds the rest, too late to save anything.
"""

from __future__ import annotations

import contextlib
import errno
import os
import sys
from typing import Any

from talaria_native.changes import CREATED, RENAME, REPLACED, WRITE, describe_change, path_of, real_path
from talaria_native.frames import Kind
from talaria_native.host import host
from talaria_native.seccomp import WRITING

# In each event, the positions of a path and of its folder's descriptor.
EVENTS: dict[str, list[tuple[int, int | None]]] = {
    "open": [(0, None)],
    "os.chmod": [(0, 2)],
    "os.link": [(1, 3)],
    "os.mkdir": [(0, 2)],
    "os.remove": [(0, 1)],
    "os.rename": [(0, 2), (1, 3)],
    "os.rmdir": [(0, 1)],
    "os.symlink": [(1, 2)],
    "os.truncate": [(0, None)],
    "sqlite3.connect": [(0, None)],
}
FOLLOW_LINKS = ("open", "os.chmod", "os.truncate", "sqlite3.connect")

NOT_COMPARED = {".git", ".venv", "__pycache__", "node_modules", "site-packages", "venv"}
MAX_ENTRIES = 5000

Listing = dict[str, dict[str, tuple[int, int, int]]]


def install() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, args: tuple[Any, ...]) -> None:
    if event not in EVENTS or host.is_fork or (event == "open" and (isinstance(args[0], int) or not args[2] & WRITING)):
        return

    try:
        paths = [_path_in(args, *positions, event in FOLLOW_LINKS) for positions in EVENTS[event]]
    except (OSError, TypeError, ValueError):  # The call will fail too.
        return

    if event != "sqlite3.connect":
        _announce(RENAME if len(paths) == 2 else WRITE, *paths)
    elif args[0] not in ("", ":memory:"):
        for suffix in ("", "-journal", "-wal", "-shm"):
            _announce(WRITE, paths[0] + suffix)


def _path_in(args: tuple[Any, ...], position: int, folder_position: int | None, follows_link: bool) -> str:
    if isinstance(args[position], int):
        return path_of(args[position])

    folder = -1 if folder_position is None else args[folder_position]
    path = os.path.join(path_of(folder) if folder >= 0 else os.getcwd(), os.fsdecode(args[position]))
    return real_path(path, follows_link=follows_link)


def _announce(action: str, *paths: str) -> None:
    if change := describe_change(action, *paths):
        is_allowed, reason = host.ask(Kind.CHANGE, change)
        if not is_allowed:
            raise OSError(errno.EFBIG, reason.decode(), paths[0])


class Comparison:
    """The workspace at the start of a run. In a large one, only the folders nearest to the top are compared."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._skipped: set[str] = set()
        self._before = self._list(MAX_ENTRIES)

    def report(self) -> None:
        skipped = set(self._skipped)
        after = self._list(4 * MAX_ENTRIES)

        for folder in sorted(self._before.keys() | after.keys()):
            if folder in self._skipped or any(folder.startswith(other + "/") for other in self._skipped - skipped):
                continue
            old, new = self._before.get(folder, {}), after.get(folder, {})
            for name in sorted(old.keys() | new.keys()):
                if old.get(name) != new.get(name):
                    with contextlib.suppress(OSError):
                        _announce(REPLACED if name in old else CREATED, os.path.join(folder, name))

    def _list(self, room: int) -> Listing:
        listing: Listing = {}
        folders = [self._workspace]

        for folder in folders:
            if room <= 0 or folder in self._skipped:
                self._skipped.add(folder)
                continue

            files = listing[folder] = {}
            with contextlib.suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    room -= 1
                    if not entry.is_dir(follow_symlinks=False):
                        with contextlib.suppress(FileNotFoundError):
                            stat = entry.stat(follow_symlinks=False)
                            files[entry.name] = (stat.st_ino, stat.st_size, stat.st_mtime_ns)
                    elif entry.name not in NOT_COMPARED:
                        folders.append(entry.path)
        return listing
