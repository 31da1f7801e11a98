"""Runs the script. CPython's own exit then joins its threads, runs its exit handlers and closes its files."""

from __future__ import annotations

import io
import os
import sys
import threading
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from talaria import display_hooks, evaluation, hermes_tools, wire
from talaria.bridge import SCRIPT_GLOBALS
from talaria.tracebacks import format_error, script_name
from talaria_native import commands, package_folders
from talaria_native.frames import FAILED, SUCCEEDED, Kind, read_frame
from talaria_native.host import MAX_PAYLOAD_BYTES, host

TOO_LARGE = {
    "error": "The script's result is larger than 64 MiB. Write it to a file instead.",
    "error_code": "limit_exceeded",
}


def run(replies: int, requests: int) -> None:
    job = wire.decode(read_frame(replies)[2])
    host.connect(replies, requests, job["maxParallelCalls"])

    try:
        names = _prepare(job)
        result = evaluation.evaluate(evaluation.compile_script(job["code"], script_name(1)), names)
        is_data, encoded = evaluation.encode_result(result)
        status, payload = SUCCEEDED, b'{"%b":%b}' % (b"result" if is_data else b"result_repr", encoded)
    except BaseException as error:
        if host.is_fork:
            raise
        status, payload = FAILED, wire.encode(evaluation.describe(error))

    if len(payload) > MAX_PAYLOAD_BYTES:
        status, payload = FAILED, wire.encode(TOO_LARGE)
    if not host.is_fork:
        host.write(Kind.DONE, status, payload)


def _prepare(job: dict[str, Any]) -> dict[str, Any]:
    for stream in (sys.stdout, sys.stderr):
        assert isinstance(stream, io.TextIOWrapper)
        stream.reconfigure(encoding="utf-8", errors=stream.errors, line_buffering=True)

    package_folders.install(job)

    # Last, as in the sandbox.
    sys.path.append(os.getcwd())
    sys.argv = ["script.py"]
    threading.excepthook = _report_thread
    hermes_tools.install()
    display_hooks.install()
    commands.install()

    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = os.path.abspath("script.py")
    # Without it, a process that multiprocessing spawns would run whatever file has that name.
    main.__spec__ = ModuleSpec("__main__", None)

    vars(main).update(SCRIPT_GLOBALS, inputs=wire.decode(job["inputs"]))
    return vars(main)


def _report_thread(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_value and not isinstance(failure.exc_value, SystemExit):
        name = (failure.thread or threading.current_thread()).name
        sys.stderr.write(f"Exception in thread {name}:\n{format_error(failure.exc_value)}\n")
