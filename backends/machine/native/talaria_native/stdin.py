"""Gives the script the run's stdin, through a pipe that a thread fills.

A writer cannot tell whether anyone reads its pipe, and input that the script does not read must be left alone. So
descriptor 0 is empty until the script is seen to use it.
"""

from __future__ import annotations

import errno
import functools
import io
import os
import sys
from _queue import SimpleQueue
from collections.abc import Callable
from typing import Any

from talaria import wire
from talaria.packages import LIBRARY_PATH
from talaria_native.host import host, start_hidden_thread

PATHS = ("/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")
READ_PART = b'{"tool":"stdin.read"}'

IN_A_FORK = "A forked process cannot be the first to read stdin. Read it before the fork"

# The status of the empty pipe, and the descriptors that lead to it until it is replaced.
_placeholder: os.stat_result
_descriptors = {0}


def install(code: str) -> None:
    global _placeholder
    reading, writing = os.pipe()
    os.dup2(reading, 0)
    os.close(reading)
    os.close(writing)
    _placeholder = os.fstat(0)

    stream = io.TextIOWrapper(io.BufferedReader(_Input(0, closefd=False)), "utf-8", "surrogateescape", newline="\n")
    vars(stream)["mode"] = "r"
    vars(stream.buffer.raw)["name"] = "<stdin>"
    vars(sys).update(stdin=stream, __stdin__=stream)

    for name, hook in (("read", _read), ("readv", _read), ("dup", _dup)):
        vars(os)[name] = functools.partial(hook, vars(os)[name])
    sys.addaudithook(functools.partial(_on_event, any(path in code for path in PATHS)))


class _Input(io.FileIO):
    def read(self, size: int | None = -1, /) -> bytes:
        _connect(0)
        return super().read(size)

    def readall(self) -> bytes:
        _connect(0)
        return super().readall()

    def readinto(self, buffer: Any, /) -> int:
        _connect(0)
        return super().readinto(buffer)


def _read(read: Callable[[int, Any], Any], descriptor: int, amount: Any) -> Any:
    _connect(descriptor)
    return read(descriptor, amount)


def _dup(dup: Callable[[int], int], descriptor: int) -> int:
    copy = dup(descriptor)
    if descriptor in _descriptors:
        _descriptors.add(copy)
    return copy


def _on_event(names_path: bool, event: str, args: tuple[Any, ...]) -> None:
    if event == "open":
        _connect(0 if str(args[0]) in PATHS else args[0])
    elif event == "subprocess.Popen":
        # The event leaves out the descriptor that the program is given.
        _connect(sys._getframe(1).f_locals.get("p2cread"))
    elif event == "import" and names_path and LIBRARY_PATH.search(args[1] or "") and not host.is_fork:
        # A compiled package, such as DuckDB, opens a path with no event.
        _connect(0)


def _connect(used: object) -> None:
    """Does nothing unless `used` is a descriptor of the empty pipe."""
    if not (isinstance(used, int) and used in _descriptors and _is_placeholder(used)):
        return
    if host.is_fork:
        raise OSError(errno.ENOTSUP, IN_A_FORK)

    # `reading` stays open, so that no write raises SIGPIPE once the script has closed its stdin.
    reading, writing = os.pipe()
    for descriptor in filter(_is_placeholder, list(_descriptors)):
        os.dup2(reading, descriptor, inheritable=descriptor == 0)
    _descriptors.clear()

    pipe = io.FileIO(writing, "w")
    os.register_at_fork(after_in_child=pipe.close)
    start_hidden_thread(lambda: _fill(pipe))


def _is_placeholder(descriptor: int) -> bool:
    """The script may have closed it, or put a file of its own there."""
    try:
        return os.path.samestat(_placeholder, os.fstat(descriptor))
    except OSError:
        return False


def _fill(pipe: io.FileIO) -> None:
    replies: SimpleQueue[tuple[bool, bytes]] = SimpleQueue()

    while not pipe.closed:
        host.send_call(READ_PART, lambda ok, reply: replies.put((ok, reply)))
        ok, reply = replies.get()
        if not ok:  # The host is ending the run.
            return

        part = wire.decode(reply)
        unsent = memoryview(part["data"].encode("utf-8", "surrogateescape"))
        while unsent:
            unsent = unsent[pipe.write(unsent) :]
        if part["is_last"]:
            pipe.close()
