"""Makes a run's calls to the user's functions, each at most once, and keeps their results until the server has them."""

import asyncio
import contextvars
import inspect
import logging
import sys
from typing import Any, get_args

from ._errors import ErrorCode, ToolError
from ._json import dumps
from ._records import Json, ToolCall, read_record
from ._threads import in_thread
from ._tool import Tool

# The server takes a body of up to 64 MiB.
MAX_BATCH_CHARS = 32 * 2**20

_log = logging.getLogger("talaria")
_current: contextvars.ContextVar[ToolCall] = contextvars.ContextVar("talaria_call")


def current_call() -> ToolCall:
    """Inside a tool, the call that it is serving. Its `id` makes a good idempotency key."""
    try:
        return _current.get()
    except LookupError:
        raise RuntimeError("current_call() works only inside a tool that a script has called.") from None


class Calls:
    def __init__(self, tools: dict[str, Tool], max_concurrency: int) -> None:
        self.tools = tools
        self.seen: set[str] = set()
        self.running: dict[str, asyncio.Task[None]] = {}
        # Each is the JSON text of an item of `results`.
        self.results: dict[str, str] = {}
        self.batch_size = sys.maxsize
        self.changed = asyncio.Event()
        self.slots = asyncio.Semaphore(max_concurrency)
        self._started: list[str] = []
        self._started_ids: set[str] = set()

    def update(self, run_id: str, listed: list[Json]) -> None:
        """Starts the calls that are new. `listed` has all that the run waits for, so any other was cancelled."""
        ids = {call["id"] for call in listed}
        self.results = {id: result for id, result in self.results.items() if id in ids}
        for id in self.running.keys() - ids:
            self.abandon(id)

        for call in listed:
            id = call["id"]
            # Calls that may have begun come first, but a resumed run can list them over several pauses.
            if call["name"] in self._started and id not in self._started_ids:
                self._started.remove(call["name"])
                self._started_ids.add(id)
                self.seen.add(id)

            if id not in self.seen:
                self.seen.add(id)
                self.running[id] = asyncio.create_task(self._serve(read_record(ToolCall, call, run_id=run_id)))
            elif id not in self.running and id not in self.results:
                message = (
                    f"The client was stopped during this call to {call['name']}, which may or may not have had its "
                    "effect. If it is safe to repeat, attach to the run with retry=True."
                )
                self.fail(id, ToolError(message, code="outcome_unknown"))

    def abandon(self, id: str) -> None:
        """Cancels a call that the script has given up on."""
        if task := self.running.pop(id, None):
            task.cancel()
            self.changed.set()

    def assume_started(self, names: list[str]) -> None:
        """Another process may have begun a call to each of these. One that only reads is made again."""
        self._started = [name for name in names if name in self.tools and not _only_reads(self.tools[name])]
        self._started_ids.clear()

    def batch(self) -> dict[str, str]:
        """As many results as fit in one request."""
        batch: dict[str, str] = {}
        chars = 0
        for id, result in self.results.items():
            chars += len(result)
            if batch and (chars > MAX_BATCH_CHARS or len(batch) == self.batch_size):
                break
            batch[id] = result
        return batch

    def fail(self, id: str, error: BaseException) -> None:
        if isinstance(error, ToolError):
            failure = {"message": str(error), "code": error.code if error.code in get_args(ErrorCode) else "failed"}
        else:
            failure = {"message": f"{type(error).__name__}: {error}".removesuffix(": "), "code": "failed"}
        failure["message"] = failure["message"][:10_000] or "The tool failed."
        self.results[id] = dumps({"id": id, "error": failure})

    def cancel(self) -> None:
        while self.running:
            self.running.popitem()[1].cancel()

    async def _serve(self, call: ToolCall) -> None:
        _current.set(call)
        try:
            async with self.slots:
                output = await self._output_of(call)
            self.results[call.id] = f'{{"id":{dumps(call.id)},"output":{output}}}'
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if call.id not in self.running:
                return
            _log.debug("The tool %s failed.", call.name, exc_info=True)
            self.fail(call.id, error)

        self.running.pop(call.id, None)
        self.changed.set()

    async def _output_of(self, call: ToolCall) -> str:
        tool = self.tools.get(call.name)
        if tool is None:
            raise ToolError(f"The client that is attached to this run has no tool {call.name}.", code="unavailable")

        def begin() -> Any:
            # Encoded in the same thread, because the value may be a cursor or a generator.
            value = tool._call(call.input)
            return value if inspect.isawaitable(value) or inspect.isasyncgen(value) else _encode(tool, value)

        # A call that was cancelled counts towards `max_concurrency` until its thread is free again.
        begun = begin() if tool._is_async else await in_thread(begin, prefer_caller=True, to_the_end=True)
        if isinstance(begun, str):
            return begun
        return _encode(tool, [item async for item in begun] if inspect.isasyncgen(begun) else await begun)


def _only_reads(tool: Tool) -> bool:
    """`network` does not count, because a request such as a POST can change something."""
    return tool.effects is not None and set(tool.effects) <= {"read"}


def _encode(tool: Tool, value: object) -> str:
    if inspect.isgenerator(value):
        value = list(value)
    try:
        return dumps(value)
    except ValueError as error:
        raise ToolError(f"{tool.name} ran, but its result cannot be sent. {error}") from error
