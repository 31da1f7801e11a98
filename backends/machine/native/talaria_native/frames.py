"""Frames over pipes, in the format of `frames.ts`."""

from __future__ import annotations

import os
import struct
from enum import IntEnum

HEADER = struct.Struct("<BII")

# The id of a `done` frame says how the script ended.
SUCCEEDED, FAILED = 0, 1


# The relay's own requests have this id, and the script never sees their replies.
RELAY_ID = 2**32 - 1


class Kind(IntEnum):
    START = 1
    REPLY = 2
    READY = 4
    STDOUT = 5
    STDERR = 6
    CALL = 7
    CANCEL = 9
    DONE = 10
    STARTED = 12
    ACTIVITY = 16
    READ_PACKAGE = 19
    DISPLAY = 20
    BLOCKED = 21
    # As in `native_process.ts`.
    VARIABLES = 100
    CHANGE = 101


def write_all(pipe: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(pipe, rest) :]


def write_frame(pipe: int, kind: int, frame_id: int, payload: bytes = b"") -> None:
    write_all(pipe, HEADER.pack(kind, frame_id, len(payload)) + payload)


def read_frame(pipe: int) -> tuple[int, int, bytes]:
    """Raises EOFError once the pipe is closed."""
    kind, frame_id, length = HEADER.unpack(_read_exactly(pipe, HEADER.size))
    return kind, frame_id, _read_exactly(pipe, length)


def take_frame(buffer: bytearray) -> tuple[int, int, bytes] | None:
    """Removes the first frame, if all of it is there."""
    if len(buffer) < HEADER.size:
        return None

    kind, frame_id, length = HEADER.unpack_from(buffer)
    end = HEADER.size + length
    if len(buffer) < end:
        return None

    payload = bytes(buffer[HEADER.size : end])
    del buffer[:end]
    return kind, frame_id, payload


def _read_exactly(pipe: int, length: int) -> bytes:
    parts = []
    while length > 0:
        part = os.read(pipe, min(length, 65536))
        if not part:
            raise EOFError
        parts.append(part)
        length -= len(part)
    return b"".join(parts)
