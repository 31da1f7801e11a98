"""A server of the client's own. It stops when its stdin closes, which happens however this process ends."""

import asyncio
import collections
import contextlib
import json
import os
import secrets
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from ._errors import ServerUnavailable
from ._threads import in_thread

DENO_ENV = {"DENO_NO_UPDATE_CHECK": "1"}
STOP_SECONDS = 15


class ServerOptions(TypedDict, total=False):
    workspace: str | os.PathLike[str]
    toolsets: Sequence[str]
    home: str | os.PathLike[str]
    config: str | os.PathLike[str]
    env: Mapping[str, str]
    on_progress: Callable[[str], object]
    start_timeout: float


def talaria_command() -> list[str]:
    import deno

    package = Path(__file__).resolve().parent
    # An editable install has no copy of the source.
    source = package / "_source" if (package / "_source").is_dir() else package.parents[4]
    flags = ["--allow-all", "--quiet", "--frozen", "--config", str(source / "deno.json")]
    return [str(deno.find_deno_bin()), "run", *flags, str(source / "cli" / "main.ts")]


class PrivateServer:
    def __init__(self, options: ServerOptions) -> None:
        if unknown := options.keys() - ServerOptions.__annotations__.keys():
            raise TypeError(f"start() got an unexpected keyword argument {min(unknown)!r}")

        self.url = ""
        self.token = secrets.token_urlsafe(32)
        self.process: subprocess.Popen[bytes] | None = None
        self._on_progress = options.get("on_progress", lambda line: print(line, file=sys.stderr))
        self._timeout = options.get("start_timeout", 600)
        self._starting = asyncio.Lock()
        self._is_stopped = False

        self._folder = os.getcwd()
        self._env = {**os.environ, **DENO_ENV, "NO_COLOR": "1", **options.get("env", {}), "TALARIA_TOKEN": self.token}
        if "home" in options:
            self._env["TALARIA_HOME"] = os.path.abspath(options["home"])

        self._arguments = ["serve", "--port", "0", "--private"]
        if "workspace" in options:
            self._arguments.append(f"--workspace={os.path.abspath(options['workspace'])}")
        if "config" in options:
            self._arguments.append(f"--config={os.path.abspath(options['config'])}")
        if (toolsets := options.get("toolsets")) is not None:
            self._arguments += ["--toolsets", toolsets if isinstance(toolsets, str) else ",".join(toolsets)]

    async def ensure_running(self) -> None:
        """Starts the server, or starts it again if it has died."""
        async with self._starting:
            if self._is_stopped or (self.process and self.process.poll() is None):
                return

            if self.process:
                await in_thread(self._end_process)
            await self._start()

    async def stop(self) -> None:
        self._is_stopped = True
        await in_thread(self._end_process)

    async def _start(self) -> None:
        try:
            # In its own session, so that Ctrl-C reaches only this process, which can then cancel its runs.
            process = self.process = subprocess.Popen(
                [*talaria_command(), *self._arguments],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=self._folder,
                env=self._env,
                start_new_session=True,
            )
        except (ImportError, OSError) as error:
            raise ServerUnavailable(f"Deno could not be run: {error}. Install this package again.") from error

        last_lines: collections.deque[str] = collections.deque(maxlen=30)
        relay = threading.Thread(target=self._relay, args=(process, last_lines), daemon=True)
        relay.start()

        url = None
        try:
            url = await asyncio.wait_for(in_thread(lambda: _read_url(process)), self._timeout)
            problem = "ended before it was ready"
        except asyncio.TimeoutError:
            problem = f"was not ready after {self._timeout} s"
        finally:
            if url is None:
                process.kill()
                await in_thread(self._end_process)

        if url is None:
            await in_thread(lambda: relay.join(2))
            raise ServerUnavailable("\n".join([f"Talaria's server {problem}.", *last_lines]))
        self.url = url

    def _relay(self, process: "subprocess.Popen[bytes]", last_lines: collections.deque[str]) -> None:
        assert process.stderr
        with process.stderr as stderr:
            for line in stderr:
                last_lines.append(text := line.decode(errors="replace").rstrip())
                # The pipe must be drained whatever the callback does, or the server would block on it.
                with contextlib.suppress(Exception):
                    if not self._is_stopped:
                        self._on_progress(text)

    def _end_process(self) -> None:
        if not (process := self.process):
            return

        assert process.stdin and process.stdout
        process.stdin.close()
        # A process that this one has forked may still have the pipe open.
        process.terminate()
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        process.stdout.close()


def _read_url(process: "subprocess.Popen[bytes]") -> str | None:
    assert process.stdout
    for line in process.stdout:
        with contextlib.suppress(ValueError, KeyError, TypeError):
            return str(json.loads(line)["url"])
    return None
