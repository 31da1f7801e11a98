"""Finds the script's processes, even those that left its session, which the backend cannot. Works only on Linux."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time

PR_SET_CHILD_SUBREAPER = 36
MAX_EXEC_SECONDS = 1

# These words are in the command lines of the workers and helpers of process pools. A fork has our own.
POOL_WORDS = (b"multiprocessing", b"loky")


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
            # The helpers of a pool end by themselves, a moment after the script.
            was_running |= any(command and not _is_of_pool(command) for command in ended)
            if all(command is None for command in ended):
                break
    return was_running


def suspend(script: int) -> tuple[list[int], bool]:
    """Stops a session's interpreter and its pools, and kills its programs. Returns the first, and whether it killed."""
    send_signal(script, signal.SIGSTOP)
    stopped = [script]
    killed: set[int] = set()

    # A process may have started another before the signal reached it.
    while found := _descendants() - {*stopped, *killed}:
        for pid in found:
            command = _command_of(pid)
            if _is_of_pool(command) or command in (b"", _command_of(script)):
                send_signal(pid, signal.SIGSTOP)
                stopped.append(pid)
            else:
                send_signal(pid, signal.SIGKILL)
                killed.add(pid)
    return stopped, bool(killed)


def resume(stopped: list[int]) -> None:
    # One may have been killed since, and its id given to a stranger.
    for pid in {stopped[0], *(_descendants().intersection(stopped) if stopped[1:] else ())}:
        send_signal(pid, signal.SIGCONT)


def send_signal(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def _descendants() -> set[int]:
    children: dict[int, list[int]] = {}
    for name in os.listdir("/proc") if sys.platform == "linux" else ():
        if name.isdigit() and (fields := _status_of(int(name))):
            children.setdefault(int(fields[1]), []).append(int(name))

    found = children.pop(os.getpid(), [])
    for pid in found:
        found += children.pop(pid, [])
    return set(found)


def _is_of_pool(command: bytes) -> bool:
    return any(word in command for word in POOL_WORDS)


def _command_of(pid: int) -> bytes:
    """It is empty for a process that has ended."""
    # It is also empty for a moment, while a process starts a program or exits.
    deadline = time.monotonic() + MAX_EXEC_SECONDS
    while not (command := _read(f"/proc/{pid}/cmdline")) and time.monotonic() < deadline:
        if _status_of(pid)[:1] in ([], [b"Z"]):
            break
        time.sleep(0.001)
    return command


def _status_of(pid: int) -> list[bytes]:
    """Its state, its parent's id, and so on."""
    return _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def _end_if_child(pid: int) -> bytes | None:
    """Gives the child's command line, which is empty if it had already ended."""
    try:
        if os.waitpid(pid, os.WNOHANG)[0] != 0:
            return b""

        command = _command_of(pid)
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    except (ChildProcessError, PermissionError):
        return None
    return command
