"""The names through which a script calls tools."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Optional

from talaria import wire
from talaria.host import MAX_PAYLOAD_BYTES, Kind, host

Arguments = Optional[Mapping[str, Any]]

# The error codes that mean a lack of permission.
DENIAL_CODES = ("denied", "not_enabled", "unknown_tool")


class ToolError(Exception):
    """A failed tool call. `code` gives the kind of failure, and `tool` the name that was called."""

    __module__ = "builtins"

    def __init__(self, message: str = "", code: str = "failed", tool: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.tool = tool


class Call:
    """One call, sent as soon as it is made."""

    def __init__(self, name: str, args: Arguments, on_done: Callable[[], None] | None = None) -> None:
        self.done = False
        self._name = name
        self._on_done = on_done
        self.id = 0

        try:
            self.id = host.request(Kind.CALL, _encode_call(name, args), self._finish)
        except ToolError as error:
            self._finish(False, wire.encode({"error": {"code": error.code, "message": error.message}}))

    def wait(self) -> Any:
        host.wait_until(lambda: self.done)
        return _result_of(self._name, self._ok, self._payload)

    def cancel(self) -> None:
        host.cancel(self.id)

    def _finish(self, ok: bool, payload: bytes) -> None:
        self.done = True
        self._ok = ok
        self._payload = payload
        if self._on_done:
            self._on_done()


def _result_of(name: str, ok: bool, payload: bytes) -> Any:
    value = wire.decode(payload)
    if ok:
        return value
    raise ToolError(value["error"]["message"], value["error"]["code"], name)


def _encode_call(name: str, args: Arguments) -> bytes:
    try:
        payload = wire.encode({"tool": name, "args": args})
    except (TypeError, ValueError) as error:
        raise ToolError(f"The arguments of {name} cannot be sent: {error}.", "invalid_arguments", name) from None
    except RecursionError:
        message = f"The arguments of {name} are nested too deeply. Flatten them."
        raise ToolError(message, "limit_exceeded", name) from None

    if len(payload) > MAX_PAYLOAD_BYTES:
        raise ToolError("The call is larger than 64 MiB. Handle the data in smaller parts.", "limit_exceeded", name)
    return payload


def _call_tool(name: str, args: Arguments = None) -> Any:
    """Calls a tool and returns its result, or raises ToolError."""
    ok, payload = host.call(_encode_call(name, args))
    return _result_of(name, ok, payload)


async def _call_tool_async(name: str, args: Arguments = None) -> Any:
    """Calls a tool while other tasks run. Cancelling the task cancels the call."""
    # Imported here because it is slow to load, and most native scripts do not need it.
    import asyncio

    answered = asyncio.Event()
    call = Call(name, args, host.on_this_loop(answered.set))

    try:
        await answered.wait()
    finally:
        call.cancel()
    return call.wait()


def _call_tools(calls: Iterable[tuple[str, Arguments]], return_exceptions: bool = False) -> list[Any]:
    """Makes (name, args) calls in parallel, and returns their results in the same order.

    Every call runs to its end, so that no effect is left half done. Then the first failure in the list is raised; or,
    with `return_exceptions`, each failure takes the place of its result.
    """
    pairs = [(name, args) for name, args in calls]
    started = [Call(name, args) for name, args in pairs]
    outcomes = [_outcome_of(call) for call in started]

    for outcome in outcomes:
        if isinstance(outcome, ToolError) and not return_exceptions:
            raise outcome
    return outcomes


def _outcome_of(call: Call) -> Any:
    try:
        return call.wait()
    except ToolError as error:
        return error


class ToolFunction:
    def __init__(self, name: str) -> None:
        self.__name__ = self.__qualname__ = name

    def __call__(self, /, *args: Arguments, **keywords: Any) -> Any:
        return _call_tool(self.__name__, self._merged(args, keywords))

    def call_async(self, /, *args: Arguments, **keywords: Any) -> Any:
        """What a call is compiled to if the script awaits it."""
        return _call_tool_async(self.__name__, self._merged(args, keywords))

    def _merged(self, positional: tuple[Arguments, ...], keywords: dict[str, Any]) -> Arguments:
        args = positional[0] if positional else None
        if len(positional) > 1 or not (args is None or isinstance(args, Mapping)):
            signature = (self.__doc__ or "").partition("\n")[0].partition(" -> ")[0]
            raise ToolError(f"Name the arguments, as in key=value. {signature}", "invalid_arguments", self.__name__)
        return {**(args or {}), **keywords}

    def __repr__(self) -> str:
        return f"<tool {self.__name__}>"

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        described: dict[str, str] = _call_tool("tools.describe", {"name": self.__name__})
        return described.get(self.__name__, "No tool of this name is enabled. dir(tools) lists those that are.")


class Tools:
    @property
    def __doc__(self) -> str:  # type: ignore[override]
        usage = 'Every tool as a function of keywords: tools.name(key=value), or tools["any-name"]().'
        return "\n".join([usage, "", *_call_tool("tools.describe").values()])

    def __dir__(self) -> list[str]:
        return list(_call_tool("tools.describe"))

    def __repr__(self) -> str:
        return "<tools>"

    def __getitem__(self, name: str) -> Callable[..., Any]:
        return ToolFunction(name)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("__"):
            raise AttributeError(name)
        return self[name]

    # Without this, Python would iterate by calling __getitem__ for ever.
    __iter__ = None


SCRIPT_GLOBALS = {
    "_call_tool": _call_tool,
    "_call_tool_async": _call_tool_async,
    "_call_tools": _call_tools,
    "tools": Tools(),
    "ToolError": ToolError,
}
