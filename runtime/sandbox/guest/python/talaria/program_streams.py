"""The ends of a program's pipes. One call carries all of its input, and brings all of its output back."""

import errno
import io
import os
from collections.abc import Buffer, Callable
from subprocess import DEVNULL, PIPE, STDOUT
from typing import Any

ALREADY_STARTED = "A program gets all of its input at once, and this one has started. Write everything before reading"


class InputPipe(io.BufferedIOBase):
    """Collects input. Closing it starts the program."""

    def __init__(self, start: Callable[[bytes], None]) -> None:
        self._start = start
        self._collected: bytearray | None = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: Buffer, /) -> int:
        if self.closed:
            raise ValueError("write to closed file")
        if self._collected is None:
            raise BrokenPipeError(errno.EPIPE, ALREADY_STARTED)

        view = memoryview(data)
        self._collected += view
        return view.nbytes

    def send(self) -> None:
        collected, self._collected = self._collected, None
        if collected is not None:
            self._start(bytes(collected))

    def close(self) -> None:
        self.send()
        super().close()

    def __del__(self) -> None:
        """The inherited version would call `close`, and garbage collection must not start a program."""


class OutputPipe(io.RawIOBase):
    """The first read waits for the program to end."""

    def __init__(self, fetch: Callable[[], bytes]) -> None:
        self._fetch = fetch
        self._output: io.BytesIO | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        self._output = self._output or io.BytesIO(self._fetch())
        return self._output.readinto(buffer)


class Destination:
    """Where one of a program's outputs goes, given as to subprocess.Popen."""

    def __init__(self, target: Any, inherited: int) -> None:
        self.is_pipe = target == PIPE
        self.descriptor: int | None = None

        if target not in (PIPE, DEVNULL, STDOUT):
            self.descriptor = inherited if target is None else _descriptor_of(target)

        self.is_shown = self.descriptor in (1, 2)
        self.is_kept = self.is_pipe or not (self.is_shown or self.descriptor is None)

        # The script may close its file while the program runs.
        self._copy = None if self.descriptor is None else os.dup(self.descriptor)

    def finish(self, output: bytes) -> None:
        copy, self._copy = self._copy, None
        if copy is None:
            return

        try:
            while output:
                output = output[os.write(copy, output) :]
        finally:
            os.close(copy)


def read_input(source: Any) -> bytes | None:
    """All that a program would read from a file, or from another program's output."""
    if source in (None, DEVNULL):
        return None

    binary = getattr(source, "buffer", source)
    if isinstance(getattr(binary, "raw", None), OutputPipe):
        return bytes(binary.read())

    with open(_descriptor_of(source), "rb", closefd=False) as file:
        return file.read()


def _descriptor_of(file: Any) -> int:
    return file if isinstance(file, int) else int(file.fileno())
