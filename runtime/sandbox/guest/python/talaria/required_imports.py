"""Tells an import that a library cannot do without from one that it only tries. It must run on Python 3.9."""

from __future__ import annotations

import ast
import functools
import linecache
import re
from collections.abc import Sequence
from types import FrameType

CATCHES_IMPORT_ERROR = re.compile(r"'(ImportError|ModuleNotFoundError|Exception|BaseException)'")


def is_required(frames: Sequence[FrameType]) -> bool:
    """Whether an ImportError would reach the script through these frames of libraries, the innermost first."""
    # What a library imports as it is itself imported is in its metadata, or else optional.
    if not frames or frames[-1].f_code.co_name == "<module>":
        return False
    return not any(map(_recovers, frames))


def _recovers(frame: FrameType) -> bool:
    # pandas, and the libraries that copy its helper, raise again unless this argument says otherwise.
    if frame.f_code.co_name == "import_optional_dependency" and frame.f_locals.get("errors", "raise") != "raise":
        return True

    guarded = _guarded_lines(frame.f_code.co_filename)
    return guarded is None or frame.f_lineno in guarded


@functools.lru_cache(maxsize=64)
def _guarded_lines(filename: str) -> set[int] | None:
    """The lines at which an ImportError is caught and not raised again. None if the file has no source."""
    try:
        tree = ast.parse("".join(linecache.getlines(filename)))
    except (SyntaxError, ValueError):
        return None

    lines: set[int] = set()
    for node in ast.walk(tree):
        if isinstance(node, (ast.Try, ast.With)) and _swallows(node):
            lines.update(range(node.body[0].lineno, (node.body[-1].end_lineno or 0) + 1))
    return lines if tree.body else None


def _swallows(node: ast.Try | ast.With) -> bool:
    if isinstance(node, ast.With):
        return any("'suppress'" in text and CATCHES_IMPORT_ERROR.search(text) for text in map(ast.dump, node.items))

    for handler in node.handlers:
        if handler.type is None or CATCHES_IMPORT_ERROR.search(ast.dump(handler.type)):
            return not any(isinstance(each, ast.Raise) for each in ast.walk(handler))
    return False
