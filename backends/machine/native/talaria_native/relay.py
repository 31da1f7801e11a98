"""The script's parent process, which alone holds the host's streams.

A thread would not do: C code that prints while it holds the GIL would block for good, and a crash would take the last
output with it.
"""

from __future__ import annotations

import _thread
import contextlib
import os
import select
import signal
from _queue import SimpleQueue

from talaria_native import descendants
from talaria_native.changes import COMMAND, describe_change
from talaria_native.frames import FAILED, RELAY_ID, SUCCEEDED, Kind, read_frame, take_frame, write_frame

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
        self._writing = _thread.allocate_lock()

        # The script may be unable to read these until one of its held calls has the answer that comes after them.
        self._for_script: SimpleQueue[tuple[int, int, bytes]] = SimpleQueue()

        # Between the runs of a session, its processes are stopped. The lock keeps that apart from a write to them.
        self._stopped: list[int] = []
        self._forwarding = _thread.allocate_lock()

        # The lock is released when the host has answered a `CHANGE` frame of ours.
        self._refusal: bytes | None = None
        self._answered = _thread.allocate_lock()
        self._answered.acquire()
        self._has_announced_command = False

    def serve(self, from_host: int, replies: int, listener: int | None) -> None:
        """Returns once the script and all that it started have ended, and the host has been told how."""
        descendants.adopt_orphans()

        exited, on_exit = os.pipe()
        _thread.start_new_thread(self._receive, (from_host,))
        _thread.start_new_thread(self._forward_all, (replies,))
        _thread.start_new_thread(self._await_exit, (on_exit,))
        if listener is not None:
            _thread.start_new_thread(self._serve_held_calls, (listener,))

        for pipe in self._open:
            os.set_blocking(pipe, False)

        try:
            while exited not in select.select([exited, *self._open], [], [])[0]:
                self._pass_on()
        finally:
            has_killed = descendants.end_all()

        self._pass_on()
        self._finish(self._outcome(), has_killed)

    def _send(self, kind: int, frame_id: int, payload: bytes) -> None:
        with self._writing:
            write_frame(self._to_host, kind, frame_id, payload)

    def _pass_on(self) -> None:
        # In this order, whatever was printed before a call reaches the host before it.
        self._unsent += self._read(self._requests)
        self._pass_output()

        while frame := take_frame(self._unsent):
            if frame[0] == Kind.DONE:
                self._done = frame[1:]
            elif frame[0] == Kind.READY and self._status is None:
                self._suspend(frame[1])
            elif frame[0] != Kind.READY:
                self._send(*frame)

    def _pass_output(self) -> None:
        for pipe, stream in self._outputs.items():
            if printed := self._read(pipe):
                self._send(stream, 0, printed)

    def _suspend(self, megabytes: int) -> None:
        """Ends a run whose interpreter is kept."""
        with self._forwarding:
            self._stopped, has_killed = descendants.suspend(self._script)

        self._pass_output()
        self._send(Kind.READY, megabytes, b"")
        self._finish(self._outcome(), has_killed)
        self._done = None

    def _finish(self, outcome: tuple[int, bytes], has_killed: bool) -> None:
        if has_killed:
            self._send(Kind.STDERR, 0, KILLED_AT_END)
        self._send(Kind.DONE, *outcome)

    def _read(self, pipe: int) -> bytes:
        try:
            data = os.read(pipe, PIPE_BYTES)
        except BlockingIOError:
            return b""

        if not data:
            self._open.discard(pipe)
        return data

    def _receive(self, from_host: int) -> None:
        """The host closes the input to stop the script."""
        with contextlib.suppress(EOFError, OSError):
            while True:
                kind, frame_id, payload = read_frame(from_host)
                if frame_id == RELAY_ID:
                    self._refusal = None if kind == Kind.REPLY else payload
                    self._answered.release()
                else:
                    self._for_script.put((kind, frame_id, payload))

        if self._status is None:
            descendants.send_signal(self._script, signal.SIGKILL)

    def _forward_all(self, replies: int) -> None:
        while True:
            self._forward(replies, *self._for_script.get())

    def _forward(self, replies: int, kind: int, frame_id: int, payload: bytes) -> None:
        with self._forwarding, contextlib.suppress(BrokenPipeError):
            if self._stopped and kind == Kind.START:
                descendants.resume(self._stopped)
                self._stopped = []
                self._has_announced_command = False
            if not self._stopped:
                write_frame(replies, kind, frame_id, payload)

    def _serve_held_calls(self, listener: int) -> None:
        try:
            select.select([listener], [], [])
            from talaria_native import held_calls

            held_calls.serve(listener, self._announce)
        except Exception as error:
            # The script would wait for ever.
            self._send(Kind.STDERR, 0, f"[The script's file operations could not be followed: {error!r}]\n".encode())
            descendants.send_signal(self._script, signal.SIGKILL)

    def _announce(self, change: bytes) -> bytes | None:
        # The host need hear of other programs only once in a run, however many files they write.
        is_command = change == describe_change(COMMAND)
        if is_command and self._has_announced_command:
            return None

        self._send(Kind.CHANGE, RELAY_ID, change)
        self._answered.acquire()
        self._has_announced_command |= is_command and self._refusal is None
        return self._refusal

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

        return FAILED, b'{"error":"The script\'s process %b.","error_code":"failed"}' % _describe(self._status).encode()


def _describe(status: int) -> str:
    if status > 0:
        return f"exited with status {status}"
    if status == -signal.SIGKILL:
        return "was killed by SIGKILL, perhaps for want of memory"

    names = {known.value: known.name for known in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')}"
