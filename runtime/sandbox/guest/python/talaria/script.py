"""Runs one script, from its job to its outcome."""

import ast
import asyncio
import inspect
import linecache
import random
import sys
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any

from talaria import wire
from talaria.bridge import SCRIPT_GLOBALS, ToolError
from talaria.host import Kind, flush_output, host
from talaria.tracebacks import SCRIPT_NAME, format_error

# No script can spell this name.
RESULT_NAME = "<result>"

# The id of a `done` frame tells `main.ts` what its payload is.
SUCCEEDED, FAILED = 0, 1

JAVASCRIPT_MODULES = ("js", "pyodide_js")


def connect(device: str) -> Callable[[], bool]:
    """Called once in each process, just before its memory is saved as the clean image."""
    host.connect(device)
    for name in [name for name in sys.modules if name.partition(".")[0] in JAVASCRIPT_MODULES]:
        del sys.modules[name]
    return run_next


def run_next() -> bool:
    """Says whether the script stayed clear of JavaScript."""
    job = wire.decode(host.read()[2])
    random.seed(int(job["seed"], 16))

    try:
        status, payload = SUCCEEDED, _encode_result(_run(job["code"], wire.decode(job["inputs"])))
    except BaseException as error:
        status, payload = FAILED, wire.encode(_describe(error))

    flush_output()
    host.write(Kind.DONE, status, payload)
    return not any(name in sys.modules for name in JAVASCRIPT_MODULES)


def _run(source: str, inputs: dict[str, Any]) -> object:
    module = sys.modules["__main__"] = ModuleType("__main__")
    names = vars(module)
    names.update(SCRIPT_GLOBALS, inputs=inputs)

    code = _compile(source)
    try:
        started = eval(code, names)
        if code.co_flags & inspect.CO_COROUTINE:
            asyncio.run(started)
    except SystemExit as request:
        if request.code not in (None, 0):
            raise
    return names.get(RESULT_NAME)


def _compile(source: str) -> CodeType:
    """Compiles the script so that it keeps the value of its last expression."""
    source = source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    linecache.cache[SCRIPT_NAME] = (len(source), None, [f"{line}\n" for line in source.split("\n")], SCRIPT_NAME)

    tree = ast.parse(source, SCRIPT_NAME)
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        target = ast.copy_location(ast.Name(RESULT_NAME, ast.Store()), last)
        tree.body[-1] = ast.copy_location(ast.Assign([target], last.value), last)

    code: CodeType = compile(tree, SCRIPT_NAME, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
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
