"""Runs one script, from its job to its outcome."""

import ast
import asyncio
import atexit
import inspect
import linecache
import os
import random
import sys
import threading
from types import CodeType, ModuleType
from typing import Any

from talaria import command_line, threads, wire, workspace
from talaria.bridge import SCRIPT_GLOBALS, ToolError
from talaria.host import Kind, flush_all, host
from talaria.tracebacks import format_error, script_name

# No script can spell this name.
RESULT_NAME = "<result>"

# The id of a `done` frame tells `main.ts` what its payload is.
SUCCEEDED, FAILED = 0, 1

JAVASCRIPT_MODULES = ("js", "pyodide_js")


run_thread = host.threads.run_thread

# How many scripts this interpreter has run. Only a kept one gets past 1.
_runs = 0


def connect(device: str) -> None:
    """Called once in each process, just before its memory is saved as the clean image."""
    host.connect(device)

    # Pyodide puts this back at each start. `WorkspaceFinder` takes its place.
    sys.path[:] = filter(None, sys.path)
    for name in [name for name in sys.modules if name.partition(".")[0] in JAVASCRIPT_MODULES]:
        del sys.modules[name]


def run_next() -> bool:
    """Says whether the script stayed clear of JavaScript."""
    job = wire.decode(host.read()[2])

    try:
        try:
            status, payload = SUCCEEDED, _encode_result(_run(job))
        finally:
            _wind_up(keep=job["keep"])
    except BaseException as error:
        status, payload = FAILED, wire.encode(_describe(error))

    host.write(Kind.DONE, status, payload)
    return not any(name in sys.modules for name in JAVASCRIPT_MODULES)


def _run(job: dict[str, Any]) -> object:
    global _runs
    _runs += 1

    if _runs == 1:
        random.seed(int(job["seed"], 16))
        workspace.enter(job["workspace"], job["home"])
        command_line.remember_environment()
        main = sys.modules["__main__"] = ModuleType("__main__")
        vars(main).update(SCRIPT_GLOBALS, __file__=os.path.join(job["workspace"], "script.py"))

    names = vars(sys.modules["__main__"])
    names["inputs"] = wire.decode(job["inputs"])

    code = _compile(job["code"], script_name(_runs))
    try:
        started = eval(code, names)
        if code.co_flags & inspect.CO_COROUTINE:
            asyncio.run(started)
    except SystemExit as request:
        if request.code not in (None, 0):
            raise
    return names.pop(RESULT_NAME, None)


def _wind_up(*, keep: bool) -> None:
    """Does what CPython does when a program ends, short of what a later script in a kept interpreter still needs."""
    try:
        if keep:
            threads.join_others(spare_pools=True)
            host.abandon_requests()
        else:
            threading._shutdown()  # type: ignore[attr-defined]
            atexit._run_exitfuncs()
            workspace.finish_files()
    finally:
        flush_all()
        host.write(Kind.FLUSH, 0, b"")


def _compile(source: str, name: str) -> CodeType:
    """Compiles the script so that it keeps the value of its last expression."""
    source = source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    linecache.cache[name] = (len(source), None, [f"{line}\n" for line in source.split("\n")], name)

    tree = ast.parse(source, name)
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        target = ast.copy_location(ast.Name(RESULT_NAME, ast.Store()), last)
        tree.body[-1] = ast.copy_location(ast.Assign([target], last.value), last)

    code: CodeType = compile(tree, name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    return code


def _encode_result(value: object) -> bytes:
    try:
        return wire.encode(value)
    except TypeError, ValueError, RecursionError:
        return b"null"


def _describe(error: BaseException) -> dict[str, object]:
    if isinstance(error, ToolError):
        return {"error": format_error(error), "error_code": str(error.code)}
    return {"error": format_error(error)}
