"""Frames to and from the host, in the format of `frames.ts`."""

import os
import struct
import sys
from collections.abc import Callable
from enum import IntEnum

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


type OnReply = Callable[[bool, bytes], None]


class Host:
    """Sends requests, and hands each reply to whoever asked for it."""

    def __init__(self) -> None:
        self._device = -1
        self._last_id = 0
        self._waiting: dict[int, OnReply] = {}

    def connect(self, device: str) -> None:
        self._device = os.open(device, os.O_RDWR)

    @property
    def owes_replies(self) -> bool:
        return bool(self._waiting)

    def request(self, kind: Kind, payload: bytes, on_reply: OnReply) -> int:
        flush_output()
        self._last_id += 1
        self._waiting[self._last_id] = on_reply
        self.write(kind, self._last_id, payload)
        return self._last_id

    def start_timer(self, seconds: float, on_reply: OnReply) -> int:
        return self.request(Kind.TIMER, b"%f" % (seconds * 1000), on_reply)

    def cancel(self, request_id: int) -> None:
        """Withdraws a request, unless it has been answered."""
        if self._waiting.pop(request_id, None):
            self.write(Kind.CANCEL, request_id, b"")

    def deliver_next(self) -> None:
        """Blocks until one reply comes."""
        kind, request_id, payload = self.read()
        if on_reply := self._waiting.pop(request_id, None):
            on_reply(kind == Kind.REPLY, payload)

    def wait_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self.deliver_next()

    def write(self, kind: Kind, request_id: int, payload: bytes) -> None:
        os.write(self._device, HEADER.pack(kind, request_id, len(payload)) + payload)

    def read(self) -> tuple[int, int, bytes]:
        """The device never returns bytes of two frames at once."""
        first = os.read(self._device, FIRST_READ_BYTES)
        kind, request_id, length = HEADER.unpack_from(first)

        payload = first[HEADER.size :]
        if len(payload) < length:
            payload += os.read(self._device, length - len(payload))
        return kind, request_id, payload


def flush_output() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        try:
            if stream:
                stream.flush()
        except ValueError:  # The script closed or detached it.
            pass


host = Host()
