"""The client. `Talaria` wraps it for code that is not async."""

import asyncio
import base64
import os
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol
from urllib.parse import urlencode

from typing_extensions import Self, Unpack

from ._callbacks import Callbacks
from ._calls import Calls
from ._code_tool import AsyncCodeTool, with_language
from ._episode import AsyncEpisode, open_episode
from ._errors import ApiError, TalariaError
from ._http import Http, segment
from ._opening import Opening
from ._private_server import PrivateServer, ServerOptions
from ._records import Json, Run, RunSummary, Status, read_record, read_run, read_time
from ._run_driver import RunDriver
from ._run_state import check_tools
from ._sessions import holding_session
from ._tool import Tools, tools_by_name
from ._workspace import AsyncWorkspace

DEFAULT_URL = "http://127.0.0.1:8642"
MAX_CONCURRENCY = 128
# How many runs' unsent results are kept for `attach`.
MAX_LEFT_RUNS = 100

Files = Mapping[str, str | bytes | os.PathLike[str]]


class HasId(Protocol):
    id: str


class AttachOptions(Callbacks, total=False):
    max_concurrency: int


class RunOptions(AttachOptions, total=False):
    language: Literal["python", "javascript", "typescript"] | None
    inputs: Mapping[str, Any] | None
    timeout: float | None
    session: str | None
    reset: bool | None
    atomic: bool | None
    engine: Literal["auto", "wasm", "native"] | None
    packages: Sequence[str] | None
    toolsets: Sequence[str] | None
    files: Files | None
    workspace: str | HasId | None
    metadata: Mapping[str, str] | None
    webhook_url: str | None
    traceparent: str | None


class AsyncTalaria:
    """A client of the server at `url`. The defaults are the variables TALARIA_URL and TALARIA_TOKEN."""

    def __init__(self, url: str | None = None, token: str | None = None, *, reconnect_timeout: float = 60) -> None:
        token = (token or os.environ.get("TALARIA_TOKEN", "")).strip()
        if not token:
            raise TalariaError(
                "No token was given. Pass token=, set TALARIA_TOKEN, or use start() for your own server."
            )

        self._http = Http(url or os.environ.get("TALARIA_URL") or DEFAULT_URL, token, reconnect_timeout)
        self._left: dict[str, RunDriver] = {}
        self._episodes: set[AsyncEpisode] = set()

    @classmethod
    def start(cls, **options: Unpack[ServerOptions]) -> "Opening[AsyncTalaria]":
        """Starts a private server, which ends with the client or this process. Use `await` or `async with`."""
        server = PrivateServer(options)

        async def start() -> AsyncTalaria:
            await server.ensure_running()
            client = cls(server.url, server.token)
            client._http.server = server
            return client

        return Opening(start)

    @property
    def url(self) -> str:
        return self._http.url

    @property
    def token(self) -> str:
        return self._http.token

    async def execute(self, code: str, tools: Tools = (), **options: Unpack[RunOptions]) -> Run:
        """Runs a script that can call `tools`, and returns when it has ended. Interrupting this cancels the run."""
        _check_names(options, RunOptions)
        return await self._execute({"code": code}, tools, options)

    async def attach(
        self, run_id: str, tools: Tools = (), *, retry: bool = False, **options: Unpack[AttachOptions]
    ) -> Run:
        """Takes a run that is waiting or interrupted to its end. One that was cancelled is returned as it is.

        A call that another process may have begun fails with `outcome_unknown`. With `retry`, it is made again.
        """
        _check_names(options, AttachOptions)
        earlier = self._left.get(run_id)
        calls = earlier.calls if earlier else Calls({}, _concurrency(options))
        calls.tools.update(tools_by_name(tools))
        check_tools(await self._http.request("GET", f"/v1/runs/{segment(run_id)}"), calls.tools, retry)

        self._left.pop(run_id, None)
        driver = RunDriver(self._http, calls, options, run_id)
        if earlier:
            driver.events.last_id = earlier.events.last_id
            if "max_concurrency" in options:
                calls.slots = asyncio.Semaphore(_concurrency(options))
            if retry:
                calls.seen &= calls.running.keys() | calls.results.keys()
        left_as = earlier.client_id if earlier and earlier.has_begun else None
        return await self._keeping(driver, driver.attach(retry=retry, left_as=left_as))

    async def get(self, run_id: str) -> Run:
        """Returns a run as it is now."""
        return read_run(await self._http.request("GET", f"/v1/runs/{segment(run_id)}"))

    async def cancel(self, run_id: str) -> Run:
        """Interrupts a run. One that has ended is left as it is."""
        if earlier := self._left.pop(run_id, None):
            earlier.calls.cancel()
        return read_run(await self._http.request("POST", f"/v1/runs/{segment(run_id)}/cancel"))

    async def runs(
        self, *, status: Status | None = None, metadata: Mapping[str, str] | None = None, limit: int = 50
    ) -> list[RunSummary]:
        """Lists this token's runs, newest first."""
        query = {f"metadata.{key}": value for key, value in (metadata or {}).items()}
        if status:
            query["status"] = status

        found: list[RunSummary] = []
        while len(found) < limit:
            query["limit"] = str(min(limit - len(found), 1000))
            page = await self._http.request("GET", f"/v1/runs?{urlencode(query)}")
            found += [read_record(RunSummary, each, created_at=read_time(each["created_at"])) for each in page["runs"]]
            if page["next_cursor"] is None:
                break
            query["cursor"] = page["next_cursor"]
        return found

    async def create_workspace(self, files: Files | None = None, *, ttl_seconds: int | None = None) -> AsyncWorkspace:
        """Makes a folder on the server for runs to work in."""
        body = _without_none({"files": files and _encode_files(files), "ttl_seconds": ttl_seconds})
        # If a response is lost, its workspace stays unused until it expires.
        return self.workspace((await self._http.request("POST", "/v1/workspaces", body))["id"])

    def workspace(self, id: str | None) -> AsyncWorkspace:
        """An existing workspace, such as `run.workspace`."""
        if id is None:
            raise ValueError("The run has no workspace of its own. Give it files= or workspace=.")
        return AsyncWorkspace(self._http, id)

    async def code_tool(
        self, tools: Tools = (), *, images: bool = True, **options: Unpack[RunOptions]
    ) -> AsyncCodeTool:
        """`execute_code` for a model, over `tools`. The options apply to every run, and override the model's."""
        _check_names(options, RunOptions)
        named = tools_by_name(tools)

        body = {"tools": [tool._definition() for tool in named.values()], "toolsets": options.get("toolsets")}
        definition = await self._http.request("POST", "/v1/tools/describe", _without_none(body))
        execute = await self._script_runner(named, options)
        return AsyncCodeTool(
            self._http, with_language(definition, options.get("language")), execute, self.cancel, images
        )

    def episode(
        self, row: Mapping[str, Any], *, toolsets: Sequence[str] | None = None, max_turns: int | None = None
    ) -> Opening[AsyncEpisode]:
        """Sets a row of a dataset up, for a model that you sample yourself. Use `await` or `async with`."""
        options = _without_none({"toolsets": toolsets, "max_turns": max_turns})
        return Opening(lambda: open_episode(self._http, row, options, self._episodes))

    async def close(self) -> None:
        """Frees the open episodes, closes the connections, and stops the server if `start` started it."""
        if not self._http.server:
            await asyncio.gather(*(episode.close() for episode in self._episodes))
        for driver in self._left.values():
            driver.calls.cancel()
        await self._http.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _script_runner(self, tools: Tools, options: RunOptions) -> Callable[[Json], Awaitable[Run]]:
        """With `files`, all scripts get one workspace, so that each finds the earlier ones' files and sessions."""
        if (files := options.get("files")) is None or options.get("workspace"):
            return lambda script: self._execute(script, tools, options)

        shared: RunOptions = {**options, "files": None, "workspace": await self.create_workspace(files)}

        async def execute(script: Json) -> Run:
            used = shared["workspace"]
            try:
                return await self._execute(script, tools, shared)
            except ApiError as error:
                if error.status != 404 or error.run_id:
                    raise

            # It has expired. A parallel call may be replacing it too.
            created = await self.create_workspace(files)
            if shared["workspace"] is used:
                shared["workspace"] = created
            return await self._execute(script, tools, shared)

        return execute

    async def _execute(self, script: Json, tools: Tools, options: RunOptions) -> Run:
        named = tools_by_name(tools)
        fields = {name: value for name, value in options.items() if name not in AttachOptions.__annotations__}
        request = {**script, **_without_none(fields)}
        headers = _trace_headers(request.pop("traceparent", None))

        if named:
            request["tools"] = [tool._definition() for tool in named.values()]
        if "files" in request:
            request["files"] = _encode_files(request["files"])
        if "workspace" in request:
            request["workspace"] = getattr(request["workspace"], "id", request["workspace"])
        if isinstance(script.get("inputs"), dict) and options.get("inputs"):
            request["inputs"] = {**script["inputs"], **request["inputs"]}

        driver = RunDriver(self._http, Calls(named, _concurrency(options)), options)
        with holding_session(self._http, request):
            return await self._keeping(driver, driver.execute(request, headers))

    async def _keeping(self, driver: RunDriver, work: Awaitable[Run]) -> Run:
        """If the run is left unfinished, remembers which of its calls were made."""
        try:
            return await work
        except TalariaError:
            if driver.run_id:
                self._left[driver.run_id] = driver
            if len(self._left) > MAX_LEFT_RUNS:
                del self._left[next(iter(self._left))]
            raise


def _check_names(options: Mapping[str, object], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"There is no option {min(unknown)!r}. The options are {', '.join(known.__annotations__)}.")


def _concurrency(options: AttachOptions) -> int:
    if (limit := options.get("max_concurrency", MAX_CONCURRENCY)) < 1:
        raise ValueError("max_concurrency must be at least 1.")
    return limit


def _trace_headers(traceparent: str | None) -> dict[str, str]:
    """The given W3C trace context, or else the current span's if the program uses OpenTelemetry."""
    headers = {"traceparent": traceparent} if traceparent else {}
    if not headers and "opentelemetry.trace" in sys.modules:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        TraceContextTextMapPropagator().inject(headers)
    return headers


def _without_none(fields: Mapping[str, object]) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _encode_files(files: Files) -> Json:
    def encode(content: str | bytes | os.PathLike[str]) -> object:
        if isinstance(content, str):
            return content
        data = Path(content).read_bytes() if isinstance(content, os.PathLike) else content
        return {"base64": base64.b64encode(data).decode()}

    return {path: encode(content) for path, content in files.items()}
