"""asyncio's subprocesses, on top of our Popen."""

import asyncio
from collections.abc import Iterable
from typing import IO, Any

from talaria.popen import Popen


class Input:
    """The part of StreamWriter that makes sense for input which is sent whole."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe

    def write(self, data: bytes) -> None:
        self._pipe.write(data)

    def writelines(self, lines: Iterable[bytes]) -> None:
        self._pipe.writelines(lines)

    def close(self) -> None:
        self._pipe.close()

    write_eof = close

    def can_write_eof(self) -> bool:
        return True

    def is_closing(self) -> bool:
        return self._pipe.closed

    async def drain(self) -> None:
        """Writes never block, so there is nothing to wait for."""

    wait_closed = drain


class Output(asyncio.StreamReader):
    """Waiting for output closes the program's input, because the program starts only once its input is complete."""

    def __init__(self, process: Process, limit: int) -> None:
        super().__init__(limit)
        self._process = process

    async def _wait_for_data(self, _caller: str) -> None:
        await self._process.wait()


class Process:
    __module__ = "asyncio.subprocess"

    def __init__(self, args: Any, limit: int = 2**16, **options: Any) -> None:
        for name in ("text", "universal_newlines", "encoding", "errors"):
            if options.get(name):
                raise ValueError(f"{name} must be {'None' if name.startswith('e') else 'False'}")

        self._loop = asyncio.get_running_loop()
        self._ended = asyncio.Event()
        self._failure: Exception | None = None
        self._popen = popen = Popen(args, _on_end=self._on_end, **options)

        self.pid = popen.pid
        self.stdin = Input(popen.stdin) if popen.stdin else None
        self.stdout = Output(self, limit) if popen.stdout else None
        self.stderr = Output(self, limit) if popen.stderr else None
        self.send_signal, self.terminate, self.kill = popen.send_signal, popen.terminate, popen.kill

    @property
    def returncode(self) -> int | None:
        return self._popen.returncode

    async def wait(self) -> int:
        self._popen.end_input()
        await self._ended.wait()

        if self._failure:
            raise self._failure
        return self._popen.wait()

    async def communicate(self, input: bytes | None = None) -> tuple[bytes | None, bytes | None]:
        if self.stdin and input:
            self.stdin.write(input)

        await self.wait()
        return await _rest_of(self.stdout), await _rest_of(self.stderr)

    def _on_end(self) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._collect)

    def _collect(self) -> None:
        try:
            outputs = self._popen.communicate()
        except Exception as error:
            self._failure = error
        else:
            for reader, output in zip((self.stdout, self.stderr), outputs, strict=True):
                if reader:
                    reader.feed_data(output)
                    reader.feed_eof()

        self._ended.set()


async def create_subprocess_exec(program: Any, *args: Any, **options: Any) -> Process:
    return Process([program, *args], **options)


async def create_subprocess_shell(cmd: str | bytes, **options: Any) -> Process:
    if not isinstance(cmd, (str, bytes)):
        raise ValueError("cmd must be a string")
    return Process(cmd, **{**options, "shell": True})


async def _rest_of(reader: Output | None) -> bytes | None:
    return await reader.read() if reader else None
