"""`execute_code` in the forms that SDKs and frameworks take. Each framework is imported only when it is used."""

import functools
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Annotated, Any

from ._records import Json, ModelResult
from ._threads import LoopThread
from ._turn_order import TurnOrder

AsyncFunction = Callable[..., Awaitable[Any]]


class Adapters:
    """What the sync and async tools share. Types are `Any` where an SDK expects a TypedDict of its own."""

    def __init__(
        self, definition: Json, call: Callable[[Json], Awaitable[ModelResult]], loop: LoopThread | None
    ) -> None:
        """`loop` is where `call` has to run, for a tool of the sync client."""
        self.name: str = definition["name"]
        self.description: str = definition["description"]
        self.input_schema: Json = definition["input_schema"]
        self._call = call
        self._own_loop = loop

    def openai_chat(self) -> Any:
        """An item of `tools` for OpenAI's chat completions."""
        function = {"name": self.name, "description": self.description, "parameters": self.input_schema}
        return {"type": "function", "function": function}

    def openai_responses(self) -> Any:
        """An item of `tools` for OpenAI's Responses API."""
        return {"type": "function", **self.openai_chat()["function"], "strict": False}

    def anthropic(self) -> Any:
        """An item of `tools` for Anthropic's messages."""
        return {"name": self.name, "description": self.description, "input_schema": self.input_schema}

    def anthropic_runner(self) -> Any:
        """An item of `tools` for the `tool_runner` of `Anthropic`, or with `AsyncTalaria`, of `AsyncAnthropic`."""
        from anthropic import beta_async_tool, beta_tool
        from anthropic.lib.tools import ToolError

        async def run(**arguments: Any) -> Any:
            result = await self._call(arguments)
            if result.failed:
                raise ToolError(_anthropic_content(result))
            return _anthropic_content(result)

        blocking = self._blocking(run)
        return beta_tool(blocking, **self.anthropic()) if blocking else beta_async_tool(run, **self.anthropic())

    def pydantic_ai(self) -> Any:
        """A `Tool` for a Pydantic AI agent."""
        from pydantic_ai import BinaryContent, Tool

        async def run(**arguments: Any) -> Any:
            # A failure is returned too. Raised as ModelRetry, the second one would end the agent's run.
            result = await self._call(arguments)
            pictures = [BinaryContent(image.data, media_type=image.mime_type) for image in result.images]
            return [result.content, *pictures] if pictures else result.content

        return Tool.from_schema(self._awaitable(run), self.name, self.description, self.input_schema, sequential=True)

    def langchain(self) -> Any:
        """A `StructuredTool` for LangChain and LangGraph. A successful call's `artifact` is its run's id."""
        from langchain_core.tools import InjectedToolArg, StructuredTool, ToolException

        order = TurnOrder(self.name)

        # LangGraph passes its ToolRuntime to a parameter of this name.
        async def run(runtime: Annotated[Any, InjectedToolArg] = (), **arguments: Any) -> Any:
            async with order.in_turn(runtime):
                result = await self._call(arguments)

            pictures = [{"type": "image", "base64": each.base64, "mime_type": each.mime_type} for each in result.images]
            content = [{"type": "text", "text": result.content}, *pictures] if pictures else result.content
            if result.failed:
                raise ToolException(content)
            return content, result.run and result.run.run_id

        return StructuredTool(
            name=self.name,
            description=self.description,
            args_schema=self.input_schema,
            func=self._blocking(run),
            coroutine=self._awaitable(run),
            response_format="content_and_artifact",
            handle_tool_error=True,
        )

    def _blocking(self, run: AsyncFunction) -> Callable[..., Any] | None:
        """`run` as a plain function, which only a tool of the sync client has."""
        if not (loop := self._own_loop):
            return None
        return functools.wraps(run)(lambda **arguments: loop.wait(lambda: run(**arguments)))

    def _awaitable(self, run: AsyncFunction) -> AsyncFunction:
        """`run` for the framework's event loop."""
        if not (loop := self._own_loop):
            return run

        @functools.wraps(run)
        async def submit(**arguments: Any) -> Any:
            return await loop.submit(lambda: run(**arguments))

        return submit


def chat_calls(reply: Any, name: str) -> list[tuple[str, Any]]:
    """The ids and arguments of the calls to `name` in a chat completion, or in its message."""
    message = _get(choices[0], "message") if (choices := _get(reply, "choices")) else reply
    calls = [(_get(call, "id"), _get(call, "function")) for call in _get(message, "tool_calls") or []]
    return [(id, _get(function, "arguments")) for id, function in calls if _get(function, "name") == name]


def chat_messages(results: list[tuple[str, ModelResult]]) -> list[Any]:
    messages: list[Any] = [{"role": "tool", "tool_call_id": id, "content": result.content} for id, result in results]

    # A tool's message cannot hold images.
    if urls := [{"url": image.data_url} for _, result in results for image in result.images]:
        messages.append({"role": "user", "content": [{"type": "image_url", "image_url": url} for url in urls]})
    return messages


def responses_calls(reply: Any, name: str) -> list[tuple[str, Any]]:
    calls = _items(reply, "output", "function_call", name)
    return [(_get(call, "call_id"), _get(call, "arguments")) for call in calls]


def responses_items(results: list[tuple[str, ModelResult]]) -> list[Any]:
    def output_of(result: ModelResult) -> Any:
        pictures = [{"type": "input_image", "image_url": image.data_url} for image in result.images]
        return [{"type": "input_text", "text": result.content}, *pictures] if pictures else result.content

    return [{"type": "function_call_output", "call_id": id, "output": output_of(result)} for id, result in results]


def anthropic_calls(reply: Any, name: str) -> list[tuple[str, Any]]:
    return [(_get(block, "id"), _get(block, "input")) for block in _items(reply, "content", "tool_use", name)]


def anthropic_blocks(results: list[tuple[str, ModelResult]]) -> list[Any]:
    return [
        {"type": "tool_result", "tool_use_id": id, "content": _anthropic_content(result), "is_error": result.failed}
        for id, result in results
    ]


def _anthropic_content(result: ModelResult) -> Any:
    sources = [{"type": "base64", "media_type": image.mime_type, "data": image.base64} for image in result.images]
    pictures = [{"type": "image", "source": source} for source in sources]
    return [{"type": "text", "text": result.content}, *pictures] if pictures else result.content


def _items(reply: Any, field: str, kind: str, name: str) -> Iterable[Any]:
    items = reply if isinstance(reply, list) else _get(reply, field) or []
    return (item for item in items if _get(item, "type") == kind and _get(item, "name") == name)


def _get(value: Any, name: str) -> Any:
    """Reads an SDK's object and its JSON alike."""
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
