"""Kills the processes that left the script's session, which the backend cannot find. Works only on Linux."""

from __future__ import annotations

import contextlib
import os
import signal
import sys

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Makes this process the parent of every descendant whose own parent ends."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def end_all() -> bool:
    """Kills every descendant, and says whether a program of the script's was still running."""
    was_running = False

    # Each child that ends hands us its own children.
    with contextlib.suppress(ChildProcessError, FileNotFoundError):
        while True:
            # Raises if there is no child at all, which is usual and spares the search.
            os.waitpid(-1, os.WNOHANG)

            ended = [_end_if_child(int(name)) for name in os.listdir("/proc") if name.isdigit()]
            # The helpers of multiprocessing end by themselves, a moment after the script.
            was_running |= any(command and b"multiprocessing" not in command for command in ended)
            if all(command is None for command in ended):
                break
    return was_running


def _end_if_child(pid: int) -> bytes | None:
    """Gives the child's command line, which is empty if it had already ended."""
    try:
        if os.waitpid(pid, os.WNOHANG)[0] != 0:
            return b""

        with open(f"/proc/{pid}/cmdline", "rb") as file:
            command = file.read()
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    except (ChildProcessError, PermissionError):
        return None
    return command
