"""Lets a script await `tools.x(...)`, which otherwise returns its result at once.

A call that is plainly going to be awaited is compiled to its asynchronous form, so such calls overlap. Any other call
has finished by the time that its result is awaited, and awaiting that result just gives it back.
"""

from __future__ import annotations

import ast
import builtins
import functools
import re
from collections.abc import Iterable
from typing import Any

from talaria.bridge import ToolFunction, _call_tool, _call_tool_async

# The functions of asyncio, of a loop or of a task group, whose first argument is an awaitable.
TAKE_ONE = ("create_task", "ensure_future", "run", "run_until_complete", "shield", "wait_for")
USES_TOOLS = r"\b(tools|_call_tools?|hermes_tools)\b"


def adapt(tree: ast.Module, source: str) -> None:
    if ("await" in source or "asyncio" in source) and re.search(USES_TOOLS, source):
        _Rewriter(tree).rewrite()
        # These are not valid identifiers, so they cannot clash with a script's names.
        vars(builtins).update({"<async>": _async_form, "<awaitable>": _awaitable, "<awaitables>": _awaitables})


def _async_form(function: object) -> object:
    if isinstance(function, ToolFunction):
        return function.call_async
    return _call_tool_async if function is _call_tool else function


def _awaitable(value: object) -> object:
    is_result = value is None or isinstance(value, (dict, list, str, int, float))
    return _ready(value) if is_result and not hasattr(value, "__await__") else value


def _awaitables(values: Iterable[object]) -> list[object]:
    return [_awaitable(value) for value in values]


async def _ready(value: object) -> object:
    return value


class _Rewriter:
    def __init__(self, tree: ast.Module) -> None:
        self._nodes = list(ast.walk(tree))
        # The uses of variables whose values, or whose items, are handed to asyncio.
        self._handed: set[ast.Name] = set()

    def rewrite(self) -> None:
        # Inner nodes go first, because a call is no longer recognisable once it has been rewritten.
        for node in reversed(self._nodes):
            if isinstance(node, ast.Await):
                node.value = self._awaited(node.value)
            elif isinstance(node, ast.Call) and node.args:
                self._rewrite_arguments(node)

        for name in {use.id for use in self._handed}:
            self._follow(name)

    def _rewrite_arguments(self, call: ast.Call) -> None:
        function = self._asyncio_function(call.func)
        if function == "gather":
            call.args = [self._awaited(argument) for argument in call.args]
        elif function in TAKE_ONE:
            call.args[0] = self._awaited(call.args[0])
        elif function == "as_completed" and not isinstance(call.args[0], ast.Starred):
            call.args[0] = _wrapped("<awaitables>", self._start(call.args[0]))

    def _asyncio_function(self, function: ast.expr) -> str | None:
        if isinstance(function, ast.Name):
            return self._imported.get(function.id)
        if isinstance(function, ast.Attribute) and self._is_asyncio(function.value):
            return function.attr
        return None

    def _is_asyncio(self, owner: ast.expr) -> bool:
        if isinstance(owner, ast.Call):
            return (self._asyncio_function(owner.func) or "").endswith(("_loop", "TaskGroup", "Runner"))
        return isinstance(owner, ast.Name) and (owner.id == "asyncio" or owner.id in self._owners)

    @functools.cached_property
    def _imported(self) -> dict[str, str]:
        imports = (node for node in self._nodes if isinstance(node, ast.ImportFrom) and node.module == "asyncio")
        return {alias.asname or alias.name: alias.name for node in imports for alias in node.names}

    @functools.cached_property
    def _owners(self) -> set[str]:
        """The other names of asyncio, and the variables that hold a loop or a task group."""
        names = set()
        for node in self._nodes:
            if isinstance(node, ast.alias) and node.name == "asyncio" and node.asname:
                names.add(node.asname)
            elif isinstance(node, ast.withitem) and _calls(node.context_expr, "TaskGroup"):
                names.add(getattr(node.optional_vars, "id", ""))
            elif isinstance(node, ast.Assign) and _calls(node.value, "_event_loop", "get_running_loop"):
                names.add(getattr(node.targets[0], "id", ""))
        return names

    def _awaited(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Starred):
            node.value = _wrapped("<awaitables>", self._start(node.value))
            return node
        return _wrapped("<awaitable>", self._start(node) if isinstance(node, (ast.Call, ast.Name)) else node)

    def _start(self, node: ast.expr) -> ast.expr:
        """Gives its asynchronous form to the call that makes this value, or to those that make its items."""
        if isinstance(node, ast.Call):
            node.func = _wrapped("<async>", node.func)
        elif isinstance(node, ast.Name):
            self._handed.add(node)
        elif isinstance(node, (ast.ListComp, ast.SetComp, ast.GeneratorExp)):
            self._start(node.elt)
        elif isinstance(node, (ast.List, ast.Tuple)):
            for item in node.elts:
                self._start(item)
        return node

    def _follow(self, name: str) -> None:
        """For `tasks = [tools.x() ...]` and `tasks.append(tools.x())`, if nothing but asyncio gets to see `tasks`."""
        values: list[ast.expr] = []
        harmless: set[ast.expr] = set(self._handed)

        for node in self._nodes:
            if isinstance(node, ast.Assign) and [getattr(target, "id", None) for target in node.targets] == [name]:
                values.append(node.value)
            elif isinstance(node, ast.Call) and len(node.args) == 1:
                function = node.func
                if isinstance(function, ast.Name) and function.id == "len":
                    harmless.add(node.args[0])
                elif isinstance(function, ast.Attribute) and function.attr in ("append", "extend"):
                    harmless.add(function.value)
                    values += node.args if getattr(function.value, "id", None) == name else []

        uses = (node for node in self._nodes if isinstance(node, ast.Name) and node.id == name)
        if all(use in harmless or not isinstance(use.ctx, ast.Load) for use in uses):
            handed = set(self._handed)
            for value in values:
                self._start(value)
            # A variable that is copied into this one may be read through others.
            self._handed = handed


def _calls(node: ast.expr, *endings: str) -> bool:
    function: Any = getattr(node, "func", None)
    name: str = getattr(function, "attr", None) or getattr(function, "id", "")
    return name.endswith(endings)


def _wrapped(helper: str, node: ast.expr) -> ast.expr:
    name = ast.copy_location(ast.Name(helper, ast.Load()), node)
    return ast.copy_location(ast.Call(name, [node], []), node)
