"""Finds out whether every other thread of this process is waiting."""

from __future__ import annotations

import contextlib
import os
import threading
from time import process_time, sleep, thread_time

SAMPLE_SECONDS = 0.002
IDLE_SHARE = 0.1


def stays_idle() -> bool:
    """Watches the other threads for a moment."""
    before = process_time() - thread_time()
    sleep(SAMPLE_SECONDS)

    # On a busy machine, a thread with work to do may have got no time at all.
    if _is_another_runnable():
        return False
    return process_time() - thread_time() - before < SAMPLE_SECONDS * IDLE_SHARE


def _is_another_runnable() -> bool:
    """Only Linux tells."""
    with contextlib.suppress(OSError):
        others = set(os.listdir("/proc/self/task")) - {str(threading.get_native_id())}
        return any(_state_of(task) in (b"R", b"D") for task in others)
    return False


def _state_of(task: str) -> bytes:
    with contextlib.suppress(OSError), open(f"/proc/self/task/{task}/stat", "rb", buffering=0) as file:
        return file.read().rpartition(b") ")[2][:1]
    return b""
