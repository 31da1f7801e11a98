"""subprocess.Popen, as far as one terminal call allows."""

import errno
import io
import itertools
import signal
import sys
from collections.abc import Callable
from subprocess import DEVNULL, PIPE, STDOUT, SubprocessError, TimeoutExpired
from types import GenericAlias
from typing import IO, Any, Self

from talaria import packages
from talaria.command_line import command_line, words_of
from talaria.host import flush_output, host
from talaria.program_streams import Destination, InputPipe, OutputPipe, read_input
from talaria.terminal_call import AnsweredCall, Outcome, TerminalCall

# These change nothing here: each program has a session of its own, and inherits no descriptor.
IGNORED_OPTIONS = "startupinfo creationflags restore_signals start_new_session pipesize process_group".split()
UNSUPPORTED_OPTIONS = {"pass_fds": (), "user": None, "group": None, "extra_groups": None, "umask": -1}

ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGKILL, signal.SIGTERM)
POLL_SECONDS = 0.001

TOO_MUCH_OUTPUT = "The program printed more than 16 MiB. Redirect it to a file with shell=True, and read that"
OUT_OF_TIME = "The program was killed at terminal.timeout. Give subprocess.run a timeout of its own, or raise that"
MISSING_MODULE = (
    "A child Python lacked a module. It has the machine's packages, not the script's. If the module is a published "
    "package, name it in the packages argument, and a child that is started with sys.executable gets it."
)


class Popen:
    """Runs a program through the terminal tool. Its output arrives when it ends."""

    __module__ = "subprocess"

    # Above any real process id, so that `kill` given one of these hits nothing.
    _pids = itertools.count(2**22 + 1)

    def __init__(
        self,
        args: Any,
        bufsize: int = -1,
        executable: Any = None,
        stdin: Any = None,
        stdout: Any = None,
        stderr: Any = None,
        preexec_fn: object = None,
        close_fds: bool = True,
        shell: bool = False,
        cwd: Any = None,
        env: Any = None,
        universal_newlines: bool | None = None,
        *,
        encoding: str | None = None,
        errors: str | None = None,
        text: bool | None = None,
        _kill_after: float | None = None,
        _on_end: Callable[[], None] | None = None,
        **options: object,
    ) -> None:
        _check_options(bufsize, stdout, options)
        if None not in (text, universal_newlines) and bool(text) != bool(universal_newlines):
            raise SubprocessError("Cannot disambiguate when both text and universal_newlines are supplied")

        self.args = args
        self.pid = next(self._pids)
        self.returncode: int | None = None
        self.text_mode = self.universal_newlines = bool(encoding or errors or text or universal_newlines)
        self.encoding = encoding or ("utf-8" if self.text_mode else None)
        self.errors = errors

        words = words_of(args, shell, executable)
        command = command_line(words, env)
        self._out, self._err = Destination(stdout, 1), Destination(stderr, 2)

        if stdout == DEVNULL and stderr != STDOUT:
            command += " >/dev/null"
        if stderr == STDOUT or (self._out.descriptor is not None and self._out.descriptor == self._err.descriptor):
            command += " 2>&1"

        answer = packages.answer_pip(words)
        self._call = AnsweredCall(*answer) if answer else TerminalCall(command, words[0], cwd, _kill_after)
        self._is_python = words[0] == sys.executable
        self._kill_after = _kill_after
        self._on_end = _on_end
        self._outcome: Outcome | None = None

        self._input = InputPipe(self._start) if stdin == PIPE else None
        self.stdin = self._in_mode(self._input) if self._input else None
        self.stdout = self._reader(lambda outcome: outcome.stdout) if self._out.is_pipe else None
        self.stderr = self._reader(lambda outcome: outcome.stderr) if self._err.is_pipe else None

        if not self._input:
            self._start(read_input(stdin))

    def communicate(self, input: Any = None, timeout: float | None = None) -> tuple[Any, Any]:
        if input and self.stdin:
            self.stdin.write(input)
        if self.stdin:
            self.stdin.close()

        self.wait(timeout)
        return _rest_of(self.stdout), _rest_of(self.stderr)

    def wait(self, timeout: float | None = None) -> int:
        self.end_input()

        if timeout is not None and not self._ends_within(timeout):
            raise TimeoutExpired(self.args, timeout)
        return self._settle().returncode

    def end_input(self) -> None:
        """Starts a program that was waiting for the rest of its input."""
        if self._input:
            self._input.send()

    def poll(self) -> int | None:
        return self._settle().returncode if self._ends_within(POLL_SECONDS) else None

    def send_signal(self, sig: int) -> None:
        if sig not in ENDING_SIGNALS:
            raise OSError(errno.ENOTSUP, "A program can only be killed. Send other signals from a shell command")
        if self._has_ended():
            return

        if self._call.kill(sig):
            self._settle()
            return

        self._record(Outcome(-sig))
        if self._on_end:
            self._on_end()

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        for stream in filter(None, (self.stdout, self.stderr, self.stdin)):
            stream.close()
        self.wait()

    def __repr__(self) -> str:
        return f"<Popen: returncode: {self.returncode} args: {self.args!r}>"

    def __class_getitem__(cls, item: Any) -> GenericAlias:
        return GenericAlias(cls, item)

    def _start(self, stdin: bytes | None) -> None:
        if not self._has_ended():
            self._call.start(stdin, self._on_end)

    def _has_ended(self) -> bool:
        return self._outcome is not None or self._call.done

    def _ends_within(self, seconds: float) -> bool:
        if not self._has_ended():
            host.wait_until(self._has_ended, max(seconds, 0))

        return self._has_ended()

    def _settle(self) -> Outcome:
        """Waits for the program to end. An error is raised only once, so that cleaning up does not raise it again."""
        host.wait_until(self._has_ended)
        if self._outcome:
            return self._outcome

        outcome = Outcome(255)
        try:
            outcome = self._call.wait()
        finally:
            self._record(outcome)

        self._check(outcome)
        return outcome

    def _record(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self.returncode = outcome.returncode

        flush_output()
        self._out.finish(outcome.stdout)
        self._err.finish(outcome.stderr)

        if self._is_python and outcome.returncode and b"No module named" in outcome.stderr + outcome.stdout:
            print(f"[{MISSING_MODULE}]", file=sys.__stderr__)

    def _check(self, outcome: Outcome) -> None:
        if outcome.timed_out and self._kill_after is not None:
            stdout = outcome.stdout if self._out.is_pipe else None
            stderr = outcome.stderr if self._err.is_pipe else None
            raise TimeoutExpired(self.args, self._kill_after, stdout or None, stderr or None)

        if outcome.timed_out:
            raise TimeoutError(errno.ETIMEDOUT, OUT_OF_TIME)
        if outcome.truncated and (self._out.is_kept or self._err.is_kept):
            raise OSError(errno.EFBIG, TOO_MUCH_OUTPUT)

    def _reader(self, choose: Callable[[Outcome], bytes]) -> IO[Any]:
        def fetch() -> bytes:
            self.wait()
            return choose(self._settle())

        return self._in_mode(io.BufferedReader(OutputPipe(fetch)))

    def _in_mode(self, stream: Any) -> IO[Any]:
        return io.TextIOWrapper(stream, self.encoding, self.errors, write_through=True) if self.text_mode else stream


def _check_options(bufsize: object, stdout: object, options: dict[str, object]) -> None:
    if bufsize is not None and not isinstance(bufsize, int):
        raise TypeError("bufsize must be an integer")
    if stdout == STDOUT:
        raise ValueError("STDOUT can only be used for stderr")

    for name, value in options.items():
        if name in IGNORED_OPTIONS:
            continue
        if name not in UNSUPPORTED_OPTIONS:
            raise TypeError(f"Popen.__init__() got an unexpected keyword argument {name!r}")
        if value != UNSUPPORTED_OPTIONS[name]:
            raise OSError(errno.ENOTSUP, f"{name} is not supported here. Do it in the command, with shell=True")


def _rest_of(stream: IO[Any] | None) -> Any:
    if stream is None:
        return None
    if stream.closed:
        return "" if isinstance(stream, io.TextIOBase) else b""

    with stream:
        return stream.read()
