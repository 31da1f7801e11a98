"""Follows a run's server-sent events, and continues from the last one after a disconnection."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

from ._callbacks import call_back
from ._calls import Calls
from ._errors import ApiError
from ._http import Disconnected, Http, Retries, segment
from ._json import loads
from ._records import Output, read_record

T = TypeVar("T")

# The server sends something at least every 15 s.
SILENCE_SECONDS = 60


class Events:
    def __init__(self, http: Http, on_output: Callable[[Output], object] | None, calls: Calls) -> None:
        self._http = http
        self._on_output = on_output
        self._calls = calls
        self.last_id = "0"
        self._task: asyncio.Task[None] | None = None
        self._is_over = False
        # The ids of the calls and approvals that the stream has reported, and "end".
        self.announced: set[str] = set()

    def follow(self, run_id: str) -> None:
        """Starts to follow, if it has not yet."""
        if self._task is None:
            self._task = asyncio.create_task(self._follow(run_id))
            self._task.add_done_callback(lambda _: self._calls.changed.set())

    @property
    def is_followed(self) -> bool:
        return self._task is not None

    def check(self) -> None:
        """Raises what stopped the following, such as an error in the callback."""
        if self._task and self._task.done():
            self._task.result()

    async def unless_failed(self, request: Awaitable[T]) -> T:
        """Awaits a request that may take long, but not past an error in the callback."""
        if not self._task:
            return await request

        pending = asyncio.ensure_future(request)
        try:
            await asyncio.wait([pending, self._task], return_when=asyncio.FIRST_COMPLETED)
            self.check()
            return await pending
        finally:
            pending.cancel()

    async def drain(self, run_id: str) -> None:
        """Delivers the rest of the output of a run that has ended."""
        if self._on_output:
            self._is_over = True
            self.follow(run_id)
            assert self._task
            await self._task

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)

    async def _follow(self, run_id: str) -> None:
        retries = Retries(self._http)
        while True:
            is_last = self._is_over
            try:
                status = await self._read(run_id, retries)
            except (Disconnected, ApiError) as error:
                self._announce("end")
                await retries.pause_or_raise(error)
                continue

            self._announce("end")
            if is_last or status != "interrupted":
                return
            # The run may be about to be resumed.
            await asyncio.sleep(0.05)

    async def _read(self, run_id: str, retries: Retries) -> Any:
        """Reads one stream, and returns the status with which the run ended."""
        path, headers = f"/v1/runs/{segment(run_id)}/events", {"last-event-id": self.last_id}
        status = None

        async with self._http.stream("GET", path, headers=headers, read_timeout=SILENCE_SECONDS) as response:
            retries.reset()
            async for event in _parse(response.aiter_bytes()):
                self.last_id = event.get("id", self.last_id)
                kind = event.get("event")

                if kind == "output" and self._on_output:
                    await call_back(self._on_output, read_record(Output, loads(event["data"])), prefer_caller=False)
                elif kind in ("tool_call", "approval"):
                    self._announce(loads(event["data"])["id"])
                elif kind == "tool_call_cancelled":
                    self._calls.abandon(loads(event["data"])["id"])
                elif kind == "end":
                    status = loads(event["data"])["status"]

        if status is None:
            raise Disconnected("The server closed the stream of the run's events.")
        return status

    def _announce(self, id: str) -> None:
        self.announced.add(id)
        self._calls.changed.set()


async def _parse(chunks: AsyncIterator[bytes]) -> AsyncIterator[dict[str, str]]:
    # Not split by `aiter_lines`, which also breaks at characters that JSON leaves unescaped, such as U+2028.
    pending = bytearray()
    async for chunk in chunks:
        searched = max(len(pending) - 1, 0)
        pending += chunk
        if (end := pending.rfind(b"\n\n", searched)) < 0:
            continue

        blocks = pending[:end].decode().split("\n\n")
        del pending[: end + 2]
        for block in blocks:
            yield {name: value for name, _, value in (line.partition(": ") for line in block.split("\n"))}
