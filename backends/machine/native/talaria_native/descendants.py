"""Kills the processes that left the script's session, which the backend cannot find. Works only on Linux."""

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


def end_all() -> None:
    """Kills all descendants. It loops because the children of a killed child are reparented to this process."""
    with contextlib.suppress(ChildProcessError, FileNotFoundError):
        while True:
            # Raises if there is no child at all, which is usual and spares the search.
            os.waitpid(-1, os.WNOHANG)

            ended = [name for name in os.listdir("/proc") if name.isdigit() and _end_if_child(int(name))]
            if not ended:
                return


def _end_if_child(pid: int) -> bool:
    try:
        if os.waitpid(pid, os.WNOHANG)[0] == 0:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
    except (ChildProcessError, PermissionError):
        return False
    return True
