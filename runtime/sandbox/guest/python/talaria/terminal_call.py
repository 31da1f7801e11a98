"""One run of a program, as one call to the terminal tool. Its failures are those that CPython would raise."""

import errno
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from talaria.bridge import DENIAL_CODES, Call, ToolError
from talaria.host import host
from talaria.temporary import IN_MEMORY_FOLDER

PRIVATE_FILES = (
    f"Programs cannot see {IN_MEMORY_FOLDER}, which tempfile uses while a script may write no file. "
    "Enable the file toolset, or pass the data as input"
)

# How bash and env say that they could not start a program. Their exit code is then 126 or 127.
START_FAILURE = r"(?:bash: (?:line \d+: )?(?:exec: )?|env: \W?)(?:.*/)?{program}\W?: (.*)"
START_ERRORS = {
    "not found": errno.ENOENT,
    "No such file or directory": errno.ENOENT,
    "Not a directory": errno.ENOTDIR,
    "Permission denied": errno.EACCES,
    "Is a directory": errno.EACCES,
    "Argument list too long": errno.E2BIG,
    "Exec format error": errno.ENOEXEC,
}


@dataclass
class Outcome:
    returncode: int
    stdout: bytes = b""
    stderr: bytes = b""
    truncated: bool = False
    timed_out: bool = False


NOT_WAITED_FOR = (
    "The script ended without waiting for a program, which is killed if it is still running. Call wait(), or start it "
    "with the process tool outside a script, where it outlives the run."
)

# Those that were started, and have been neither waited for nor cancelled.
_unfinished: list[Call] = []


def report_unfinished() -> None:
    if any(not call.done for call in _unfinished):
        print(f"[{NOT_WAITED_FOR}]", file=sys.__stderr__)
    _unfinished.clear()


class AnsweredCall:
    """Takes the place of a `TerminalCall` whose outcome is known without running the program."""

    def __init__(self, returncode: int, stdout: str, stderr: str) -> None:
        self._outcome = Outcome(returncode, stdout.encode(), stderr.encode())
        self.done = False

    def start(self, _stdin: bytes | None = None, on_done: Callable[[], None] | None = None) -> None:
        self.done = True
        if on_done:
            on_done()

    def kill(self, _signal: int) -> bool:
        return False

    def wait(self) -> Outcome:
        return self._outcome


class TerminalCall:
    """Captures the working folder when it is created, but runs the command only on `start`."""

    def __init__(self, command: str, program: str, cwd: Any = None, timeout: float | None = None) -> None:
        self._program = program
        self._cwd = os.getcwd() if cwd is None else cwd
        self._call: Call | None = None
        self._signal = 0

        self._args = {"cmd": command, "workdir": os.path.abspath(os.fsdecode(self._cwd)), "raw": True}
        if IN_MEMORY_FOLDER in f"{command} {self._args['workdir']}":
            raise OSError(errno.ENOTSUP, PRIVATE_FILES)
        if timeout is not None:
            self._args["timeout"] = min(max(timeout, 0.001), 2_000_000)

    @property
    def done(self) -> bool:
        return self._call is not None and self._call.done

    def start(self, stdin: bytes | None = None, on_done: Callable[[], None] | None = None) -> None:
        if stdin is not None:
            self._args["stdin"] = stdin.decode("utf-8", "surrogateescape")
        self._call = Call("terminal", self._args, on_done)
        _unfinished[:] = [call for call in (*_unfinished, self._call) if not call.done]

    def kill(self, signal: int) -> bool:
        """Returns whether the call will still end, and give what the program has printed."""
        self._signal = signal
        if not self._call:
            return False
        if host.interrupt(self._call.id):
            return True

        self._call.cancel()
        _unfinished.remove(self._call)
        return False

    def wait(self) -> Outcome:
        assert self._call
        try:
            result = self._call.wait()
        except ToolError as error:
            if self._signal:
                return Outcome(-self._signal)
            raise self._as_os_error(error) from None

        if note := result.get("note"):
            print(f"[{note}]", file=sys.__stderr__)

        code, killed_by = result["exit_code"], result.get("killed_by")
        if code in (126, 127):
            self._check_start(result["stderr"] or result["stdout"])

        if killed_by and self._signal:
            code = 128 + self._signal

        return Outcome(
            returncode=128 - code if killed_by and code > 128 else code,
            stdout=result["stdout"].encode("utf-8", "surrogateescape"),
            stderr=result["stderr"].encode("utf-8", "surrogateescape"),
            truncated=result["truncated"],
            timed_out=killed_by == "timeout",
        )

    def _check_start(self, message: str) -> None:
        found = re.match(START_FAILURE.format(program=re.escape(self._program.removeprefix("./"))), message)

        for reason, number in START_ERRORS.items():
            if found and found[1].endswith(reason):
                raise OSError(number, os.strerror(number), self._program)

    def _as_os_error(self, error: ToolError) -> Exception:
        if error.code in DENIAL_CODES:
            return PermissionError(errno.EACCES, f"Cannot run {self._program}: {error.message}")
        if error.code == "not_found":
            return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self._cwd)
        if error.code == "limit_exceeded" and "MiB" in error.message:
            return OSError(
                errno.EFBIG, f"{error.message} Redirect the output of {self._program} to a file in the shell"
            )
        return error
