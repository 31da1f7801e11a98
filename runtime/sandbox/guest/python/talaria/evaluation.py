"""Evaluates a script, and encodes its result or error. The sandbox and the native engine both use this."""

from __future__ import annotations

import ast
import inspect
import linecache
import sys
from types import CodeType
from typing import Any

from talaria import wire
from talaria.bridge import ToolError
from talaria.tracebacks import format_error

# This is not a valid identifier, so it cannot clash with a script's names.
RESULT_NAME = "<result>"

COMMON_TOOLS = "read_file write_file list_files search_files terminal web_search web_extract http_request".split()


def evaluate(source: str, name: str, names: dict[str, Any]) -> object:
    """Runs a script with these globals, and gives the value of its last expression."""
    code = _compile(source, name)
    try:
        started = eval(code, names)
        if code.co_flags & inspect.CO_COROUTINE:
            # Imported here because it is slow to load, and most native scripts do not need it.
            import asyncio

            asyncio.run(started)
    except SystemExit as request:
        if request.code not in (None, 0):
            raise
    return names.pop(RESULT_NAME, None)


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


def encode_result(value: object) -> bytes:
    try:
        return wire.encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        # Only containers get a warning. Any other value is probably the by-product of a last call.
        if isinstance(value, (dict, list, tuple)):
            print(f"The result is null, because it is not JSON data: {error}", file=sys.stderr)
        return b"null"


def describe(error: BaseException) -> dict[str, object]:
    if isinstance(error, NameError) and (name := getattr(error, "name", None)) in COMMON_TOOLS:
        error.__notes__ = [f"To call that tool, write tools.{name}(...)."]
    if isinstance(error, ToolError):
        return {"error": format_error(error), "error_code": str(error.code)}
    return {"error": format_error(error)}
