"""Replaces the sandbox's `talaria.host`. A thread reads the replies and passes each to its caller."""

from __future__ import annotations

import _thread
import contextlib
import io
import os
import sys
import threading
from collections.abc import Callable
from time import process_time, sleep
from typing import Any

from talaria import wire
from talaria_native.blocking import stays_idle
from talaria_native.frames import Kind, read_frame, write_frame

MAX_PAYLOAD_BYTES = 64 * 1024 * 1024 + 1024

SAMPLE_SECONDS = 0.1
# Polling takes less of the processor than this, and computing gets more even on a busy machine.
BUSY_SHARE = 0.05

IN_A_FORK = (
    b'{"error": {"code": "unavailable", "message": '
    b'"A forked process cannot call tools. Call them from the script itself, or from its threads."}}'
)

RUN_ENDED = b'{"error": {"code": "failed", "message": "The run that made this call has ended."}}'

OnReply = Callable[[bool, bytes], None]


def start_hidden_thread(work: Callable[[], None]) -> None:
    """The thread is unknown to `threading`, so that a script can join every thread that it sees."""
    has_started = threading.Event()

    def run() -> None:
        has_started.set()
        work()

    # Some versions of CPython crash if a thread first runs while the interpreter is exiting.
    _thread.start_new_thread(run, ())
    has_started.wait()


class Host:
    def __init__(self) -> None:
        self.is_fork = False
        self.before_call: Callable[[], None] = lambda: None
        self._changed = threading.Condition()
        # No call is sent between runs, when this is 0.
        self._max_calls = 0
        self._jobs: list[bytes] = []
        self._variables: list[bytes] = []
        self._was_busy = True
        self._last_id = 0
        self._waiting: dict[int, OnReply] = {}
        self._sent: set[int] = set()
        self._held: dict[int, bytes] = {}
        self._reports_blocking = False
        self._is_watching = False
        self._replies_taken = 0
        # The last request and the number of replies, when the host was last told that the script is blocked.
        self._reported = (0, 0)

    def connect(self, replies: int, requests: int) -> None:
        self._replies = replies
        self._requests = requests
        os.register_at_fork(after_in_child=self._disconnect)

        start_hidden_thread(self._take_replies)
        start_hidden_thread(self._report_activity)

    def next_job(self) -> tuple[dict[str, Any], bytes]:
        """Waits for a job. A session that moves here sends its variables with it."""
        with self._changed:
            self._changed.wait_for(lambda: self._jobs)
            job, variables = wire.decode(self._jobs.pop()), b"".join(self._variables)
            self._variables.clear()

            self._max_calls, self._was_busy = job["maxParallelCalls"], True
            self._reports_blocking, self._replies_taken = job.get("reportsBlocking", False), 0
            self._send_held()
            self._changed.notify_all()

        if self._reports_blocking and not self._is_watching:
            self._is_watching = True
            start_hidden_thread(self._watch_for_blocking)
        return job, variables

    def end_run(self, megabytes: int) -> None:
        """Fails what the run has left unanswered, and has the relay stop this process until the next job."""
        with self._changed:
            waiting, self._waiting = self._waiting, {}
            self._max_calls = 0
            self._held.clear()
            self._sent.clear()

            for on_reply in waiting.values():
                on_reply(False, RUN_ENDED)
            self._changed.notify_all()
            self.write(Kind.READY, megabytes, b"")

    def request(self, _kind: Kind, payload: bytes, on_reply: OnReply) -> int:
        """Calls past the run's limit are held, in order, until earlier ones are answered."""
        if self.is_fork:
            on_reply(False, IN_A_FORK)
            return 0

        self.before_call()
        flush_output()
        return self.send_call(payload, on_reply)

    def send_call(self, payload: bytes, on_reply: OnReply) -> int:
        """Leaves the script's buffers alone, so a hidden thread may use it."""
        with self._changed:
            self._last_id += 1
            self._waiting[self._last_id] = on_reply
            self._held[self._last_id] = payload
            self._send_held()
            if self._reports_blocking:
                self._changed.notify_all()
            return self._last_id

    def call(self, payload: bytes) -> tuple[bool, bytes]:
        """Makes a call and waits for it."""
        replies: list[tuple[bool, bytes]] = []
        self.request(Kind.CALL, payload, lambda ok, reply: replies.append((ok, reply)))
        self.wait_until(lambda: replies)
        return replies[0]

    def read_package(self, request: bytes) -> bytes:
        """Asks the run's `PackageReader`. Raises ImportError if that fails."""
        if self.is_fork:
            raise ImportError("A forked process cannot install a package. Import it before the fork.")

        ok, reply = self.ask(Kind.READ_PACKAGE, request)
        if not ok:
            raise ImportError(reply.decode())
        return reply

    def ask(self, kind: Kind, payload: bytes) -> tuple[bool, bytes]:
        """Such a request has id 0, and the host takes one at a time."""
        replies: list[tuple[bool, bytes]] = []

        with self._changed:
            self._changed.wait_for(lambda: self._max_calls and 0 not in self._waiting)
            self._waiting[0] = lambda ok, reply: replies.append((ok, reply))
            self.write(kind, 0, payload)
            self._changed.wait_for(lambda: replies)
        return replies[0]

    def cancel(self, request_id: int) -> None:
        """Withdraws a request, unless it has been answered."""
        with self._changed:
            on_reply = self._waiting.pop(request_id, None) if request_id != 0 else None
            if on_reply and self._held.pop(request_id, None) is None:
                self.write(Kind.CANCEL, request_id, b"")

    def display(self, request: bytes) -> bytes:
        """Returns the host's answer."""
        if self.is_fork:
            return b'{"code": "unavailable", "message": "A forked process cannot display. Save a file instead."}'
        return self.ask(Kind.DISPLAY, request)[1]

    def wait_until(self, condition: Callable[[], object]) -> None:
        with self._changed:
            if self._reports_blocking and not condition() and threading.active_count() == 1:
                self._report_blocking()
            self._changed.wait_for(condition)

    def on_this_loop(self, callback: Callable[[], None]) -> Callable[[], None]:
        """Wraps a callback so that the reply thread can schedule it on the running event loop."""
        import asyncio

        loop = asyncio.get_running_loop()

        def schedule() -> None:
            with contextlib.suppress(RuntimeError):  # The loop is closed.
                loop.call_soon_threadsafe(callback)

        return schedule

    def write(self, kind: Kind, request_id: int, payload: bytes) -> None:
        with self._changed:
            write_frame(self._requests, kind, request_id, payload)

    def _send_held(self) -> None:
        while self._held and len(self._sent) < self._max_calls:
            request_id = next(iter(self._held))
            self._sent.add(request_id)
            self.write(Kind.CALL, request_id, self._held.pop(request_id))

    def _take_replies(self) -> None:
        try:
            while True:
                self._take(*read_frame(self._replies))
        except (EOFError, OSError) as error:
            # No reply can come any more, and a caller would wait for ever.
            os.write(2, f"The script's link to Talaria was closed: {error!r}\n".encode())
        finally:
            os._exit(1)

    def _report_activity(self) -> None:
        """The host cannot see this process, and stops the clock for an approval only while the script is blocked."""
        with contextlib.suppress(OSError):
            while True:
                before = process_time()
                sleep(SAMPLE_SECONDS)
                is_busy = process_time() - before > SAMPLE_SECONDS * BUSY_SHARE
                if is_busy != self._was_busy:
                    self.write(Kind.ACTIVITY, int(is_busy), b"")
                self._was_busy = is_busy

    def _watch_for_blocking(self) -> None:
        """Threads and event loops wait where this class cannot see them, so the whole process is watched instead."""
        with contextlib.suppress(OSError):
            while True:
                with self._changed:
                    self._changed.wait_for(self._has_unreported_calls)
                    state = self._state

                if stays_idle():
                    with self._changed:
                        if self._sent and self._state == state:
                            self._report_blocking()

    def _has_unreported_calls(self) -> bool:
        return self._reports_blocking and bool(self._sent) and self._state != self._reported

    @property
    def _state(self) -> tuple[int, int]:
        return self._last_id, self._replies_taken

    def _report_blocking(self) -> None:
        self._reported = self._state
        self.write(Kind.BLOCKED, self._replies_taken, b"")

    def _take(self, kind: int, request_id: int, payload: bytes) -> None:
        with self._changed:
            if kind in (Kind.START, Kind.VARIABLES):
                (self._jobs if kind == Kind.START else self._variables).append(payload)
                self._changed.notify_all()
                return

            if request_id in self._sent:
                self._sent.remove(request_id)
                self._replies_taken += 1
            self._send_held()

            if on_reply := self._waiting.pop(request_id, None):
                on_reply(kind == Kind.REPLY, payload)
            self._changed.notify_all()

    def _disconnect(self) -> None:
        if self.is_fork:
            return

        self.is_fork = True
        self._changed = threading.Condition()
        self._waiting.clear()
        os.close(self._replies)
        os.close(self._requests)


def flush_output() -> None:
    # A script may have wrapped a stream anew. A class of its own is left alone, as its `flush` could call a tool.
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        # The script may have closed it, or be in the middle of a write.
        with contextlib.suppress(ValueError, OSError, RuntimeError):
            if isinstance(stream, io.TextIOWrapper):
                stream.flush()


host = Host()
