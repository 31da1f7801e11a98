"""Runs scripts, until one is the last. CPython's own exit then joins threads, runs exit handlers and closes files."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import os
import re
import sys
import threading
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

from talaria import display_hooks, evaluation, hermes_tools, http_clients, wire
from talaria.bridge import SCRIPT_GLOBALS, ToolError
from talaria.tracebacks import script_name
from talaria_native import adjustments, commands, package_folders
from talaria_native.changes import COMMAND, UPDATE, describe_change
from talaria_native.frames import FAILED, SUCCEEDED, Kind
from talaria_native.host import MAX_PAYLOAD_BYTES, flush_output, host

TOO_LARGE = {
    "error": "The script's result is larger than 64 MiB. Write it to files, or return less.",
    "error_code": "limit_exceeded",
}


def run(replies: int, requests: int, *, is_intercepted: bool) -> None:
    host.connect(replies, requests)
    interpreter = Interpreter(is_intercepted)

    while interpreter.run_next():
        pass


class Interpreter:
    def __init__(self, is_intercepted: bool) -> None:
        self._is_intercepted = is_intercepted
        self._workspace = os.getcwd()
        self._is_prepared = False
        # How many scripts its session has run, here or in the sandbox.
        self._runs = 0
        # Why each variable was left in the sandbox.
        self._lost: dict[str, str] = {}
        self._at_end: list[Callable[[], None]] = []

    def run_next(self) -> bool:
        """Returns whether the interpreter is kept for another script."""
        job, variables = host.next_job()

        try:
            self._begin(job, variables)
            del variables
            code = evaluation.compile_script(job["code"], script_name(self._runs))
            is_data, encoded = evaluation.encode_result(_evaluate(job, code))
            status, payload = SUCCEEDED, b'{"%b":%b}' % (b"result" if is_data else b"result_repr", encoded)
        except BaseException as error:
            if host.is_fork:
                raise
            status, payload = FAILED, wire.encode(self._describe(error))

        if host.is_fork:
            return False
        if len(payload) > MAX_PAYLOAD_BYTES:
            status, payload = FAILED, wire.encode(TOO_LARGE)
        host.write(Kind.DONE, status, payload)

        is_kept = job["keep"] and self._is_prepared
        if is_kept:
            self._rest(will_roll_back=job["isAtomic"] and status == FAILED)
        return bool(is_kept)

    def _begin(self, job: dict[str, Any], variables: bytes) -> None:
        if self._is_prepared:
            package_folders.enter(job)
        else:
            self._set_up(job)
        if "moved" in job:
            from talaria_native.moved_session import restore

            self._runs, self._lost = restore(job["moved"], variables)

        self._follow_files()
        commands.enter(job)
        host.write(Kind.STARTED, 0, b"")
        self._is_prepared = True
        self._runs += 1

        # An earlier run may have written a module.
        if self._runs > 1:
            importlib.invalidate_caches()
        vars(sys.modules["__main__"])["inputs"] = wire.decode(job["inputs"])

    def _set_up(self, job: dict[str, Any]) -> None:
        # Handlers run in reverse order, so these come after the script's own.
        atexit.register(self._end_run)
        atexit.register(adjustments.remove_temporary_folder)
        _prepare(job)

        if not self._is_intercepted:
            from talaria_native import audited_changes

            audited_changes.install()

    def _follow_files(self) -> None:
        """Tells the host of changes that the run could make without a call that we see."""
        changes = []
        if not self._is_intercepted:
            from talaria_native.audited_changes import Comparison

            changes = [describe_change(COMMAND)]
            self._at_end.append(Comparison(self._workspace).report)
        elif self._is_prepared:
            from talaria_native import open_files

            changes = [describe_change(UPDATE, path) for path in open_files.paths()]

        for change in filter(None, changes):
            is_allowed, reason = host.ask(Kind.CHANGE, change)
            if not is_allowed:
                raise ToolError(reason.decode(), "limit_exceeded")

    def _end_run(self) -> None:
        while self._at_end and not host.is_fork:
            self._at_end.pop()()

    def _rest(self, *, will_roll_back: bool) -> None:
        """Does what CPython does at exit, except for what the session's next script still needs."""
        while threads := [thread for thread in threading.enumerate() if _is_awaited(thread)]:
            threads[0].join()

        with contextlib.suppress(OSError):
            adjustments.flush_files()
        flush_output()
        if will_roll_back:
            from talaria_native import open_files

            open_files.close_all()
        self._end_run()
        host.end_run(_megabytes())

    def _describe(self, error: BaseException) -> dict[str, object]:
        described = evaluation.describe(error)
        missing = re.match(r"name '(\w+)'", str(error)) if isinstance(error, NameError) else None

        if missing and missing[1] in self._lost:
            hint = f"{missing[1]} was lost when the session moved to the native engine: {self._lost[missing[1]]}."
            described["error"] = f"{described['error']}\n{hint} Define it again."
        return described


def _evaluate(job: dict[str, Any], code: CodeType) -> object:
    names = vars(sys.modules["__main__"])
    if "scoring" not in job:
        return evaluation.evaluate(code, names)

    from talaria import scoring

    return scoring.run(job["scoring"], code, names)


def _prepare(job: dict[str, Any]) -> None:
    """Called once in each process, with its first job."""
    package_folders.install(job)
    adjustments.install(job)
    hermes_tools.install()
    display_hooks.install()
    commands.install()
    if job["isManaged"]:
        http_clients.install()

    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = job.get("scriptPath") or os.path.abspath("script.py")
    # Without it, a process that multiprocessing spawns would run whatever file has that name.
    main.__spec__ = ModuleSpec("__main__", None)
    vars(main).update(SCRIPT_GLOBALS)


def _is_awaited(thread: threading.Thread) -> bool:
    """The threads of an executor end only when it is shut down."""
    pools = sys.modules.get("concurrent.futures.thread")
    is_of_pool = (pools and thread in pools._threads_queues) or "ExecutorManager" in type(thread).__name__
    return thread is not threading.main_thread() and thread.is_alive() and not thread.daemon and not is_of_pool


def _megabytes() -> int:
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (1024 * 1024 if sys.platform == "darwin" else 1024)
