"""Evaluates a script, and encodes its result or error. The sandbox and the native engine both use this."""

from __future__ import annotations

import ast
import contextvars
import inspect
import linecache
import os
import sys
from collections.abc import Awaitable
from types import CodeType
from typing import Any

from talaria import awaited_calls, wire
from talaria.bridge import ToolError
from talaria.display_hooks import show_result
from talaria.hints import hint_for
from talaria.tracebacks import format_error

# This is not a valid identifier, so it cannot clash with a script's names.
RESULT_NAME = "<result>"

# The host keeps far less than this. It only has to fit in a frame.
MAX_REPR_CHARS = 4_000_000


def compile_script(source: str, name: str) -> CodeType:
    """Compiles the script so that it keeps the value of its last expression."""
    source = _without_margin(source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    linecache.cache[name] = (len(source), None, [f"{line}\n" for line in source.split("\n")], name)

    tree = _parse(source, name)
    awaited_calls.adapt(tree, source)
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        target = ast.copy_location(ast.Name(RESULT_NAME, ast.Store()), last)
        tree.body[-1] = ast.copy_location(ast.Assign([target], last.value), last)

    code: CodeType = compile(tree, name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    return code


def _without_margin(source: str) -> str:
    """Removes the indentation that all lines share, as `python -c` does."""
    if not source.lstrip("\n").startswith((" ", "\t")):
        return source

    lines = source.split("\n")
    margin = os.path.commonprefix([line[: -len(line.lstrip(" \t"))] for line in lines if line.strip()])
    return "\n".join(line.removeprefix(margin) for line in lines)


def _parse(source: str, name: str) -> ast.Module:
    try:
        return ast.parse(source, name)
    except IndentationError:
        if tree := _parse_as_block(source, name):
            return tree
        raise


def _parse_as_block(source: str, name: str) -> ast.Module | None:
    """For statements that are indented evenly, around a comment or the lines of a string that are not."""
    try:
        block, *others = ast.parse(f"if 1:\n{source}", name).body
    except SyntaxError:
        return None

    if others or not isinstance(block, ast.If) or block.orelse:
        return None
    return ast.increment_lineno(ast.Module(block.body, []), -1)


def evaluate(code: CodeType, names: dict[str, Any], *, may_exit: bool = True) -> object:
    """Runs a script with these globals, and gives the value of its last expression."""
    try:
        started = eval(code, names)
        if code.co_flags & inspect.CO_COROUTINE:
            _run_async(started)
    except SystemExit as request:
        if request.code not in (None, 0):
            raise
        if not may_exit:
            raise RuntimeError("The code exited before its last line.") from request

    result = names.pop(RESULT_NAME, None)
    show_result(result)
    return result


def _run_async(script: Awaitable[object]) -> None:
    """A task has a copy of the context variables. What the script sets there is copied back, for a session's sake."""
    # Imported here because it is slow to load, and most native scripts do not need it.
    import asyncio

    context = contextvars.Context()

    async def main() -> None:
        nonlocal context
        try:
            await script
        finally:
            context = contextvars.copy_context()

    try:
        asyncio.run(main())
    finally:
        for variable, value in context.items():
            variable.set(value)


def encode_result(value: object) -> tuple[bool, bytes]:
    """Returns whether the value is JSON data, and the JSON of either the value or its repr."""
    try:
        return True, wire.encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        # Only containers get a warning. Any other value was hardly meant to be JSON.
        if isinstance(value, (dict, list, tuple)):
            print(f"The result is null, because it is not JSON data: {error}", file=sys.stderr)
    return False, wire.encode(_repr_of(value))


def _repr_of(value: object) -> str:
    try:
        text = repr(value)
    except Exception as error:
        return f"<{type(value).__name__} object, whose repr() raised {type(error).__name__}: {error}>"

    half = MAX_REPR_CHARS // 2
    return text if len(text) <= MAX_REPR_CHARS else f"{text[:half]} ... {text[-half:]}"


def describe(error: BaseException) -> dict[str, object]:
    text = "\n".join(filter(None, [format_error(error), hint_for(error)]))
    if isinstance(error, ToolError):
        return {"error": text, "error_code": str(error.code)}
    return {"error": text}
