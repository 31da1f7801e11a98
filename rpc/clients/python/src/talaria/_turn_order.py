"""LangGraph starts the calls of a model's turn in threads, in any order. A script may need what an earlier one did."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

# An earlier call may never start, for example if a person has rejected it.
START_SECONDS = 1
MAX_REMEMBERED = 1000

Key = tuple[object, object]


class TurnOrder:
    def __init__(self, tool: str) -> None:
        self._tool = tool
        self._changed = threading.Condition()
        self._is_running: dict[Key, bool] = {}

    @contextlib.contextmanager
    def call(self, runtime: Any) -> Iterator[Callable[[], None]]:
        """Takes a `ToolRuntime`, and gives a function that blocks until the turn's earlier calls have ended."""
        *earlier, own = self._calls_up_to(runtime)

        def wait() -> None:
            with self._changed:
                self._changed.wait_for(lambda: all(key in self._is_running for key in earlier), START_SECONDS)
                self._changed.wait_for(lambda: not any(map(self._is_running.get, earlier)))

        self._note(own, True)
        try:
            yield wait
        finally:
            self._note(own, False)

    def _calls_up_to(self, runtime: Any) -> list[Key]:
        state, id = getattr(runtime, "state", None), getattr(runtime, "tool_call_id", None)
        messages = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", state)

        for message in reversed(messages if isinstance(messages, list) else []):
            ids = [call["id"] for call in getattr(message, "tool_calls", []) if call["name"] == self._tool]
            if id in ids:
                return [(message.id, each) for each in ids[: ids.index(id) + 1]]
        return [(None, None)]

    def _note(self, key: Key, is_running: bool) -> None:
        with self._changed:
            self._is_running[key] = is_running
            if not is_running and len(self._is_running) > MAX_REMEMBERED:
                del self._is_running[next(old for old, runs in self._is_running.items() if not runs)]
            self._changed.notify_all()
