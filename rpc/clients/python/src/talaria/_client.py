"""The client for code that is not async. Each method waits for its async counterpart, which holds the logic."""

import functools
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

from typing_extensions import Self, Unpack

from ._adapters import Adapters
from ._async_client import AsyncTalaria, Files, RunOptions
from ._code_tool import AsyncCodeTool
from ._episode import AsyncEpisode
from ._private_server import ServerOptions
from ._records import Json
from ._threads import LoopThread
from ._tool import Tools
from ._workspace import AsyncWorkspace

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method, assigned=("__name__", "__doc__", "__annotations__"))
    def wait(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        loop: LoopThread = self._loop
        return loop.wait(lambda: method(self._async, *args, **kwargs))

    return wait


class Workspace:
    """A folder on the server. Pass it to a run as `workspace=`."""

    def __init__(self, loop: LoopThread, workspace: AsyncWorkspace) -> None:
        self._loop, self._async = loop, workspace
        self.id = workspace.id

    files = _blocking(AsyncWorkspace.files)
    write = _blocking(AsyncWorkspace.write)
    upload = _blocking(AsyncWorkspace.upload)
    read = _blocking(AsyncWorkspace.read)
    download = _blocking(AsyncWorkspace.download)
    remove = _blocking(AsyncWorkspace.remove)
    delete = _blocking(AsyncWorkspace.delete)


class Episode:
    """`messages` is what the model is first sent, and `tools` is what it may call. Both are in the `hf` format."""

    def __init__(self, loop: LoopThread, episode: AsyncEpisode) -> None:
        self._loop, self._async = loop, episode
        self.id, self.messages = episode.id, episode.messages

    @property
    def tools(self) -> list[Json]:
        return self._async.tools

    @property
    def done(self) -> bool:
        return self._async.done

    step = _blocking(AsyncEpisode.step)
    score = _blocking(AsyncEpisode.score)
    conversation = _blocking(AsyncEpisode.conversation)

    def close(self) -> None:
        """Frees the episode. If the server cannot be reached, the episode is left to expire."""
        if not self._loop.is_stopped:
            self._loop.wait(self._async.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class CodeTool(Adapters):
    """Made by `Talaria.code_tool`."""

    def __init__(self, loop: LoopThread, tool: AsyncCodeTool) -> None:
        super().__init__(tool.anthropic(), tool.call, loop)
        self._loop, self._async = loop, tool

    call = _blocking(AsyncCodeTool.call)
    answer_openai_chat = _blocking(AsyncCodeTool.answer_openai_chat)
    answer_openai_responses = _blocking(AsyncCodeTool.answer_openai_responses)
    answer_anthropic = _blocking(AsyncCodeTool.answer_anthropic)


class Talaria:
    """A client of the server at `url`. The defaults are the variables TALARIA_URL and TALARIA_TOKEN.

    Threads can share one client.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, reconnect_timeout: float = 60) -> None:
        self._loop = LoopThread()
        self._async = AsyncTalaria(url, token, reconnect_timeout=reconnect_timeout)

    @classmethod
    def start(cls, **options: Unpack[ServerOptions]) -> Self:
        """Starts a private server, which ends with the client or this process."""
        client = cls.__new__(cls)
        client._loop = LoopThread()
        try:
            client._async = client._loop.wait(lambda: AsyncTalaria.start(**options))
        except BaseException:
            client._loop.stop()
            raise
        return client

    @property
    def url(self) -> str:
        return self._async.url

    @property
    def token(self) -> str:
        return self._async.token

    execute = _blocking(AsyncTalaria.execute)
    attach = _blocking(AsyncTalaria.attach)
    get = _blocking(AsyncTalaria.get)
    cancel = _blocking(AsyncTalaria.cancel)
    runs = _blocking(AsyncTalaria.runs)

    def create_workspace(self, files: Files | None = None, *, ttl_seconds: int | None = None) -> Workspace:
        """Makes a folder on the server for runs to work in."""
        made = self._loop.wait(lambda: self._async.create_workspace(files, ttl_seconds=ttl_seconds))
        return Workspace(self._loop, made)

    def workspace(self, id: str | None) -> Workspace:
        """An existing workspace, such as `run.workspace`."""
        return Workspace(self._loop, self._async.workspace(id))

    def code_tool(self, tools: Tools = (), *, images: bool = True, **options: Unpack[RunOptions]) -> CodeTool:
        """`execute_code` for a model, over `tools`. The options apply to every run, and override the model's."""
        return CodeTool(self._loop, self._loop.wait(lambda: self._async.code_tool(tools, images=images, **options)))

    def episode(
        self, row: Mapping[str, Any], *, toolsets: Sequence[str] | None = None, max_turns: int | None = None
    ) -> Episode:
        """Sets a row of a dataset up, for a model that you sample yourself. Use `with`, or call `close`."""
        opening = self._async.episode(row, toolsets=toolsets, max_turns=max_turns)
        return Episode(self._loop, self._loop.wait(lambda: opening))

    def close(self) -> None:
        """Frees the open episodes, closes the connections, and stops the server if `start` started it."""
        if not self._loop.is_stopped:
            self._loop.wait(self._async.close)
            self._loop.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
