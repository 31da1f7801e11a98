"""Takes one run to its end: serves its calls and approvals, and reconnects to it."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping

from ._callbacks import CallbackFailed, Callbacks, ask, call_back
from ._calls import Calls
from ._errors import ApiError, ApprovalRequired, ServerUnavailable, TalariaError, ToolError
from ._events import Events
from ._http import Disconnected, Http, Retries, segment
from ._json import dumps
from ._records import Approval, Json, Question, Run, read_prompt, read_run
from ._run_state import ENDED, WAITING, attach_resumes, can_resume, unfinished_calls

# Results go in one request for as long as they follow each other this closely, up to the second limit.
GAP_SECONDS = 0.02
BATCH_SECONDS = 0.25

CANCEL_SECONDS = 5
# A script that brings its server down must not be resumed for ever.
MAX_RESUMES = 5


class RunDriver:
    """Only this class's own loop asks for the run's state, one request at a time, so no state is out of date."""

    def __init__(self, http: Http, calls: Calls, callbacks: Callbacks, run_id: str = "") -> None:
        self.run_id = run_id
        self.calls = calls
        self.client_id = uuid.uuid4().hex
        # Until then, `calls` does not know which calls another process may have made.
        self.has_begun = False
        self._headers = {"talaria-client-id": self.client_id}
        self._http = http
        self._callbacks = callbacks
        self.events = Events(http, callbacks.get("on_output"), calls)
        self._retries = Retries(http)
        self._prompts: dict[str, asyncio.Task[Json]] = {}
        self._seen_prompts: set[str] = set()
        self._resumes = 0
        self._refused: str | None = None
        self._submit_again: Callable[[], Awaitable[Json]] | None = None

    async def execute(self, request: Json, headers: Mapping[str, str]) -> Run:
        return await self._drive(lambda: self._submit(request, headers))

    async def attach(self, *, retry: bool, left_as: str | None) -> Run:
        """`left_as` is the client id under which this client left the run unfinished, if it did."""

        async def begin() -> Json:
            attached = await self._http.request("POST", self._path("/attach"), {"client_id": self.client_id})
            was_only_ours = left_as is not None and attached["previous_client_id"] in (None, left_as)

            state: Json = await self._http.request("GET", self._path())
            if retry or not was_only_ours:
                self.calls.assume_started([] if retry else unfinished_calls(state))

            if attach_resumes(state, retry):
                body = dumps({"retry": retry, "wait": False})
                state = await self._http.send("POST", self._path("/resume"), body, self._headers)
            return state

        return await self._drive(begin)

    async def _drive(self, begin: Callable[[], Awaitable[Json]]) -> Run:
        try:
            state = await begin()
            self.run_id, self.has_begun = state["run_id"], True
            if on_start := self._callbacks.get("on_start"):
                await call_back(on_start, self.run_id)
            if self._callbacks.get("on_output"):
                self.events.follow(self.run_id)

            state = await self._serve(state)
            self.calls.cancel()
            await self.events.drain(self.run_id)
            return read_run(state)
        except (ApprovalRequired, ServerUnavailable, ApiError) as error:
            # The run can go on, so it is left for `attach`.
            error.run_id = self.run_id or None
            if isinstance(error, ApiError) and error.code == "taken_over":
                self.calls.cancel()
            raise
        except BaseException as error:
            self.calls.cancel()
            with contextlib.suppress(TalariaError, asyncio.TimeoutError):
                await asyncio.wait_for(self._cancel(), CANCEL_SECONDS)
            if isinstance(error, CallbackFailed):
                error.error.run_id = error.error.run_id or self.run_id
                raise error.error from error.error.__cause__
            raise
        finally:
            for prompt in self._prompts.values():
                prompt.cancel()
            await self.events.stop()

    async def _submit(self, request: Json, headers: Mapping[str, str]) -> Json:
        headers, fields = {**headers, **self._headers, "idempotency-key": uuid.uuid4().hex}, dumps(request)[1:]
        may_be_accepted = False

        def send(wait: bool) -> Awaitable[Json]:
            return self._http.send("POST", "/v1/runs", f'{{"wait":{dumps(wait)},{fields}', headers)

        self._submit_again = lambda: send(False)
        needs_id = self._callbacks.get("on_start") or self._callbacks.get("on_output")
        while True:
            try:
                return await send(not needs_id and not may_be_accepted)
            except (Disconnected, ApiError) as error:
                may_be_accepted |= isinstance(error, Disconnected) and error.was_sent
                # A run that was never accepted must not be started just to be cancelled.
                self._submit_again = (lambda: send(False)) if may_be_accepted else None
                await self._retries.pause_or_raise(error)
                self._submit_again = lambda: send(False)

    async def _cancel(self) -> None:
        if not self.run_id and self._submit_again:
            # The same idempotency key gives the id of the run that is under way.
            self.run_id = (await self._submit_again())["run_id"]
        if self.run_id:
            await self._http.send("POST", self._path("/cancel"))

    async def _serve(self, first: Json) -> Json:
        state: Json | None = first
        is_repeat = False
        while True:
            try:
                if state is None:
                    # A repeat does not wait, so that the time for reconnecting is not spent on a healthy run.
                    state = await self._refresh(wait=not is_repeat)

                if state["status"] not in ENDED:
                    state = await self._advance(state)
                elif state["status"] == "interrupted" and self._resumes < MAX_RESUMES:
                    # Only the detail says whether the run was cancelled.
                    detail = await self._refresh(wait=False)
                    if detail["status"] == "interrupted" and not can_resume(detail):
                        return detail
                    state = await self._resume() if detail["status"] == "interrupted" else detail
                else:
                    return state
                self._retries.reset()
                is_repeat = False
            except (Disconnected, ApiError) as error:
                await self._retries.pause_or_raise(error)
                state, is_repeat = None, True

    async def _resume(self) -> Json | None:
        state = await self._unless_outdated(self._path("/resume"), '{"wait":false}')
        self._resumes += 1
        return state

    async def _advance(self, state: Json) -> Json | None:
        """Does the next thing that the run needs. Returns its new state, or None if that has to be fetched."""
        if state["status"] in WAITING:
            self.calls.update(self.run_id, state.get("tool_calls", []))
            self._update_prompts([read_prompt(each) for each in state.get("approvals", [])])
            if not (self.calls.running or self.calls.results or self._prompts):
                # The status can lag behind an answer.
                await asyncio.sleep(GAP_SECONDS)
        await self._wait_for_work()

        if self.calls.results:
            return await self._send_results()
        for id, prompt in self._prompts.items():
            if prompt.done():
                if await self._unless_outdated(f"/v1/approvals/{segment(id)}", dumps(prompt.result())):
                    del self._prompts[id]
                break
        return None

    def _update_prompts(self, prompts: list[Approval | Question]) -> None:
        for id in self._prompts.keys() - {prompt.id for prompt in prompts}:
            self._prompts.pop(id).cancel()

        # One at a time, because a person may be answering.
        self._seen_prompts.update(prompt.id for prompt in prompts)
        if not prompts or self._prompts:
            return

        prompt = prompts[0]
        callbacks = self._callbacks
        if callback := callbacks.get("on_question") if isinstance(prompt, Question) else callbacks.get("on_approval"):
            self._prompts[prompt.id] = asyncio.create_task(ask(callback, prompt))
            self._prompts[prompt.id].add_done_callback(lambda _: self.calls.changed.set())
        elif not self.calls.running and not self.calls.results:
            raise ApprovalRequired(prompt)

    async def _wait_for_work(self) -> None:
        """Waits until there is something to send, or the run has news."""
        calls = self.calls
        while not calls.results and (calls.running or self._prompts):
            self.events.check()
            self.events.announced = self.events.announced - calls.seen - self._seen_prompts
            if self.events.announced or any(prompt.done() for prompt in self._prompts.values()):
                return
            # A script can make more calls, or end, during a slow one. Quick calls are spared the stream's cost.
            if not await self._changes_within(None if self.events.is_followed else GAP_SECONDS):
                self.events.follow(self.run_id)

        deadline = time.monotonic() + BATCH_SECONDS
        while calls.running and time.monotonic() < deadline and await self._changes_within(GAP_SECONDS):
            pass

    async def _changes_within(self, seconds: float | None) -> bool:
        changed, timed_out = self.calls.changed, []
        changed.clear()

        def expire() -> None:
            timed_out.append(not changed.is_set())
            changed.set()

        timer = None if seconds is None else asyncio.get_running_loop().call_later(seconds, expire)
        try:
            await changed.wait()
        finally:
            if timer:
                timer.cancel()
        return not any(timed_out)

    async def _send_results(self) -> Json | None:
        batch = self.calls.batch()
        # A request that waited could hold up the results that are still to come.
        wait = not self.calls.running and not self._prompts and len(batch) == len(self.calls.results)
        body = f'{{"wait":{dumps(wait)},"results":[{",".join(batch.values())}]}}'

        try:
            state = await self._unless_outdated(self._path("/tool_results"), body)
        except ApiError as error:
            if error.status not in (400, 413) or not self._isolate(batch, error):
                raise
            return None

        if state is not None:
            self._resumes = 0
            for id in batch:
                del self.calls.results[id]
        return state

    def _isolate(self, batch: dict[str, str], error: ApiError) -> bool:
        """Fails the call whose result the server refused as too large or too deep, once it is known which it is."""
        if len(batch) > 1:
            self.calls.batch_size = (len(batch) + 1) // 2
            return True

        [(id, result)] = batch.items()
        failure = ToolError(f"The tool ran, but its result was refused. {error.message}", code="limit_exceeded")
        self.calls.fail(id, failure)
        return self.calls.results[id] != result

    async def _unless_outdated(self, path: str, body: str) -> Json | None:
        """Returns None if the run has moved on. If its new state calls for the same request, that refusal is raised."""
        try:
            state: Json = await self.events.unless_failed(self._http.send("POST", path, body, self._headers))
        except ApiError as error:
            if error.status not in (404, 409) or self._refused == path + body:
                raise
            self._refused = path + body
            return None

        self._refused = None
        return state

    async def _refresh(self, *, wait: bool) -> Json:
        self.events.announced.clear()
        request = self._http.send("GET", self._path("?wait=true" if wait else ""), None, self._headers)
        state: Json = await self.events.unless_failed(request)
        return state

    def _path(self, rest: str = "") -> str:
        return f"/v1/runs/{segment(self.run_id)}{rest}"
