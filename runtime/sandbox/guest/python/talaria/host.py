"""Frames to and from the host, in the format of `frames.ts`."""

import io
import os
import struct
import sys
from collections.abc import Callable
from enum import IntEnum

from talaria import wire
from talaria.scheduler import Condition, Scheduler

HEADER = struct.Struct("<BII")
MAX_PAYLOAD_BYTES = 64 * 1024 * 1024 + 1024
FIRST_READ_BYTES = 4096


class Kind(IntEnum):
    START = 1
    REPLY = 2
    FAILURE = 3
    CALL = 7
    TIMER = 8
    CANCEL = 9
    DONE = 10
    READ_PACKAGE = 19
    DISPLAY = 20
    # Not for the host, but for `devices.ts`.
    CONTROL = 0


type OnReply = Callable[[bool, bytes], None]


class Host:
    """Sends requests, and hands each reply to whoever asked for it."""

    def __init__(self) -> None:
        self.threads = Scheduler(self._take_reply)
        self.before_call: Callable[[], None] = lambda: None
        self._device = -1
        self._last_id = 0
        self._waiting: dict[int, OnReply] = {}

    def connect(self, device: str) -> None:
        self._device = os.open(device, os.O_RDWR)

    @property
    def owes_replies(self) -> bool:
        return bool(self._waiting)

    def request(self, kind: Kind, payload: bytes, on_reply: OnReply) -> int:
        if kind == Kind.CALL:
            self.before_call()
        flush_output()

        self._last_id += 1
        self._waiting[self._last_id] = on_reply
        self.write(kind, self._last_id, payload)
        return self._last_id

    def call(self, payload: bytes) -> tuple[bool, bytes]:
        """Makes a call and waits for it. Most scripts have nothing else under way, and then need no scheduler."""
        if self._waiting or self.threads.has_others:
            replies: list[tuple[bool, bytes]] = []
            self.request(Kind.CALL, payload, lambda ok, reply: replies.append((ok, reply)))
            self.threads.wait_until(lambda: replies)
            return replies[0]

        self.before_call()
        flush_output()
        call_id = self._last_id = self._last_id + 1
        self.write(Kind.CALL, call_id, payload)

        # The reply to a request that was cancelled may come first.
        while True:
            kind, reply_id, reply = self.read()
            if reply_id == call_id:
                return kind == Kind.REPLY, reply

    def cancel(self, request_id: int) -> None:
        """Cancels a request, unless it has been answered."""
        if self._waiting.pop(request_id, None):
            self.write(Kind.CANCEL, request_id, b"")

    def interrupt(self, call_id: int) -> bool:
        """Cancels a call, but still takes its answer. Returns False if none will come, as the call was never sent."""
        return self.write(Kind.CANCEL, call_id, b"") > 0

    def abandon_requests(self) -> None:
        """Fails what a run has left unanswered, as the host does when the run ends."""
        waiting, self._waiting = self._waiting, {}
        for on_reply in waiting.values():
            on_reply(False, b'{"error": {"code": "failed", "message": "The run that made this call has ended."}}')

    def wait_until(self, condition: Condition, timeout: float | None = None) -> None:
        """Lets other threads run, and replies come in, until the condition holds or the time is up."""
        if timeout is None or condition():
            self.threads.wait_until(condition)
            return

        fired: list[bool] = []
        timer = self.request(Kind.TIMER, b"%f" % (timeout * 1000), lambda ok, _payload: fired.append(ok))
        try:
            self.threads.wait_until(lambda: fired or condition())
        finally:
            self.cancel(timer)

    def on_this_loop(self, callback: Callable[[], None]) -> Callable[[], None]:
        """Threads are cooperative here, so any thread may call an event loop's callback. The native engine differs."""
        return callback

    def _take_reply(self) -> bool:
        if not self._waiting:
            return False

        kind, request_id, payload = self.read()
        if on_reply := self._waiting.pop(request_id, None):
            on_reply(kind == Kind.REPLY, payload)
        return True

    def write(self, kind: Kind, request_id: int, payload: bytes) -> int:
        return os.write(self._device, HEADER.pack(kind, request_id, len(payload)) + payload)

    def display(self, request: bytes) -> bytes:
        """The device blocks until the host has answered, and gives that answer next."""
        self.write(Kind.DISPLAY, 0, request)
        return self.read()[2]

    def control(self, *request: object) -> int:
        """Makes a call about files or the time zone, which gives a number or raises OSError."""
        payload = wire.encode(request)
        return os.write(self._device, HEADER.pack(Kind.CONTROL, 0, len(payload)) + payload)

    def read_package(self, request: bytes) -> bytes:
        """No other thread runs meanwhile."""
        self.write(Kind.READ_PACKAGE, 0, request)
        kind, _, payload = self.read()
        if kind == Kind.FAILURE:
            raise ImportError(payload.decode())
        return payload

    def read(self) -> tuple[int, int, bytes]:
        """The device never returns bytes of two frames at once."""
        first = os.read(self._device, FIRST_READ_BYTES)
        kind, request_id, length = HEADER.unpack_from(first)

        payload = first[HEADER.size :]
        if len(payload) < length:
            payload += os.read(self._device, length - len(payload))
        return kind, request_id, payload


def flush_output() -> None:
    # A script may have wrapped a stream anew. A class of its own is left alone, as its `flush` could call a tool.
    streams = sys.stdout, sys.stderr
    originals = sys.__stdout__, sys.__stderr__

    for stream in streams if streams == originals else streams + originals:
        try:
            if isinstance(stream, io.TextIOWrapper):
                stream.flush()
        except ValueError:  # The script closed or detached it.
            pass


host = Host()
