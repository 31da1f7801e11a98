"""LangGraph starts the calls of a model's turn at once, in any order. A script may need what an earlier one did."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Mapping
from typing import Any

# An earlier call may never start, for example if a person has rejected it.
START_SECONDS = 1
MAX_REMEMBERED = 1000


class _Call:
    def __init__(self) -> None:
        self.started = asyncio.Event()
        self.ended = asyncio.Event()


class TurnOrder:
    def __init__(self, tool: str) -> None:
        self._tool = tool
        self._call = functools.lru_cache(MAX_REMEMBERED)(lambda message_id, call_id: _Call())

    @contextlib.asynccontextmanager
    async def in_turn(self, runtime: Any) -> AsyncIterator[None]:
        """Takes a call's `ToolRuntime`, and waits until the turn's earlier calls have ended."""
        *earlier, own = self._calls_up_to(runtime)
        own.started.set()
        # A graph can run a turn again from a checkpoint.
        own.ended.clear()
        try:
            for call in earlier:
                with contextlib.suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(call.started.wait(), START_SECONDS)
                    await call.ended.wait()
            yield
        finally:
            own.ended.set()

    def _calls_up_to(self, runtime: Any) -> list[_Call]:
        state, id = getattr(runtime, "state", None), getattr(runtime, "tool_call_id", None)
        messages = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", state)

        for message in reversed(messages if isinstance(messages, list) else []):
            ids = [call["id"] for call in getattr(message, "tool_calls", []) if call["name"] == self._tool]
            if id in ids:
                return [self._call(message.id, each) for each in ids[: ids.index(id) + 1]]
        return [_Call()]
