"""The script's parent process, which alone holds the host's streams.

A thread would not do: C code that prints while it holds the GIL would block for good, and a crash would take the last
output with it.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import threading

from talaria import wire
from talaria_native import descendants
from talaria_native.frames import FAILED, SUCCEEDED, Kind, take_frame, write_all, write_frame

# No pipe holds more, so one read empties it.
PIPE_BYTES = 1024 * 1024

KILLED_AT_END = (
    b"[A program that the script left running was killed when the run ended. Wait for it, or start it with the process "
    b"tool outside a script, where it outlives the run.]\n"
)


class Relay:
    def __init__(self, script: int, to_host: int, requests: int, outputs: dict[int, Kind]) -> None:
        self._script = script
        self._to_host = to_host
        self._requests = requests
        self._outputs = outputs
        self._open = {requests, *outputs}
        self._unsent = bytearray()
        self._done: tuple[int, bytes] | None = None
        self._status: int | None = None

    def serve(self, from_host: int, replies: int) -> None:
        """Returns once the script and all that it started have ended, and the host has been told how."""
        descendants.adopt_orphans()
        write_frame(self._to_host, Kind.STARTED, 0)

        exited, on_exit = os.pipe()
        threading.Thread(target=self._pass_replies, args=(from_host, replies), daemon=True).start()
        threading.Thread(target=self._await_exit, args=(on_exit,), daemon=True).start()

        for pipe in self._open:
            os.set_blocking(pipe, False)

        try:
            while exited not in select.select([exited, *self._open], [], [])[0]:
                self._pass_on()
        finally:
            has_killed = descendants.end_all()

        self._pass_on()
        if has_killed:
            write_frame(self._to_host, Kind.STDERR, 0, KILLED_AT_END)
        write_frame(self._to_host, Kind.DONE, *self._outcome())

    def _pass_on(self) -> None:
        # In this order, whatever was printed before a call reaches the host before it.
        self._unsent += self._read(self._requests)

        for pipe, stream in self._outputs.items():
            if printed := self._read(pipe):
                write_frame(self._to_host, stream, 0, printed)

        while frame := take_frame(self._unsent):
            if frame[0] == Kind.DONE:
                self._done = frame[1:]
            else:
                write_frame(self._to_host, *frame)

    def _read(self, pipe: int) -> bytes:
        try:
            data = os.read(pipe, PIPE_BYTES)
        except BlockingIOError:
            return b""

        if not data:
            self._open.discard(pipe)
        return data

    def _pass_replies(self, from_host: int, replies: int) -> None:
        """Forwards replies to the script. The host closes the input to stop the script."""
        while data := os.read(from_host, PIPE_BYTES):
            with contextlib.suppress(BrokenPipeError):
                write_all(replies, data)

        if self._status is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._script, signal.SIGKILL)

    def _await_exit(self, on_exit: int) -> None:
        pid = status = 0
        while pid != self._script:
            pid, status = os.wait()

        self._status = os.waitstatus_to_exitcode(status)
        os.close(on_exit)

    def _outcome(self) -> tuple[int, bytes]:
        if self._done and (self._done[0] == FAILED or not self._status):
            return self._done
        if not self._status:
            return SUCCEEDED, b"{}"

        return FAILED, wire.encode(
            {"error": f"The script's process {_describe(self._status)}.", "error_code": "failed"}
        )


def _describe(status: int) -> str:
    if status > 0:
        return f"exited with status {status}"
    if status == -signal.SIGKILL:
        return "was killed by SIGKILL, perhaps for want of memory"

    names = {known.value: known.name for known in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')}"
