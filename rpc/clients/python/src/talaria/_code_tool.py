"""`execute_code`, over the user's functions, for a model."""

import dataclasses
import uuid
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from . import _adapters as adapters
from ._errors import ApiError, ApprovalRequired
from ._http import Http, segment
from ._json import dumps, loads
from ._records import Json, ModelResult, Question, Run, read_display

# The statuses for a request that the model got wrong, and can correct.
MISTAKES = (400, 403, 413, 422, 424)

NO_IMAGES = "The images are not attached, so you cannot see them. Print the figures that you need instead."


class AsyncCodeTool(adapters.Adapters):
    """Made by `AsyncTalaria.code_tool`."""

    def __init__(
        self,
        http: Http,
        definition: Json,
        execute: Callable[[Json], Awaitable[Run]],
        cancel: Callable[[str], Awaitable[Run]],
        images: bool,
    ) -> None:
        super().__init__(definition, self.call, None)
        self._http = http
        self._execute = execute
        self._cancel = cancel
        self._images = images
        # Models all choose names such as "main", and two users' agents must not share variables.
        self._session_prefix = uuid.uuid4().hex[:12]

    async def call(self, arguments: Mapping[str, Any] | str) -> ModelResult:
        """Makes a model's call, whose arguments are a dict or its JSON. A mistake of the model's is a result too."""
        try:
            script = self._read(arguments)
        except ValueError as error:
            return _failure(str(error), "invalid_arguments")

        try:
            run = await self._execute(script)
        except ApprovalRequired as error:
            return await self._give_up(error)
        except ApiError as error:
            if error.status not in MISTAKES or error.run_id:
                raise
            return _failure(error.message, error.code)
        return await self._view_of(run)

    async def answer_openai_chat(self, reply: object) -> list[Any]:
        """Runs this tool's calls in a chat completion or its message, and returns the messages to append."""
        return adapters.chat_messages(await self._call_each(adapters.chat_calls(reply, self.name)))

    async def answer_openai_responses(self, reply: object) -> list[Any]:
        """Runs this tool's calls in a response or its output, and returns the input items to append."""
        return adapters.responses_items(await self._call_each(adapters.responses_calls(reply, self.name)))

    async def answer_anthropic(self, reply: object) -> list[Any]:
        """Runs this tool's calls in a message or its content, and returns the content of the next user message."""
        return adapters.anthropic_blocks(await self._call_each(adapters.anthropic_calls(reply, self.name)))

    async def _call_each(self, calls: list[tuple[str, Any]]) -> list[tuple[str, ModelResult]]:
        # In order, because one script may read what the one before it wrote.
        return [(id, await self.call(arguments)) for id, arguments in calls]

    def _read(self, arguments: object) -> Json:
        try:
            given = loads(arguments) if isinstance(arguments, str) else arguments
            # Python reads NaN and 1e999, which cannot be sent.
            dumps(given)
        except ValueError as error:
            raise ValueError(f"The arguments are not valid JSON: {error}") from error
        if not isinstance(given, Mapping):
            raise ValueError('The arguments must be an object, such as {"code": "print(1)"}.')

        # A model must not set the rest of a request, such as its workspace or its webhook.
        known = self.input_schema["properties"]
        if unknown := [name for name in given if name not in known]:
            raise ValueError(f"There is no argument {unknown[0]}. The arguments are {', '.join(known)}.")

        script = {name: value for name, value in given.items() if value not in (None, "")}
        if "session" in script:
            script["session"] = f"{self._session_prefix}:{script['session']}"
        return script

    async def _view_of(self, run: Run) -> ModelResult:
        view = await self._http.request("GET", f"/v1/runs/{segment(run.run_id)}/model_view")
        if view["images"] and not self._images:
            return ModelResult(f'{view["content"][:-1]},"images_note":"{NO_IMAGES}"}}', view["failed"], [], run)
        return ModelResult(view["content"], view["failed"], [read_display(each) for each in view["images"]], run)

    async def _give_up(self, error: ApprovalRequired) -> ModelResult:
        request = error.request
        if isinstance(request, Question):
            why = "Nobody can answer a question here. Go on with your best judgement, and say what you assumed."
        else:
            why = (
                f"{request.reason} That needs approval, which nobody can give here. Find another way, or tell the user."
            )

        outcome: Json = {"status": "error", "error": f"The script was stopped. {why}", "error_code": "denied"}
        view = await self._view_of(dataclasses.replace(await self._cancel(request.run_id), **outcome))
        return dataclasses.replace(view, content=dumps(loads(view.content) | outcome), failed=True)


def with_language(definition: Json, language: str | None) -> Json:
    """Tells the model of a language that the program has chosen, since that overrides its own choice."""
    if not language:
        return definition

    schema = definition["input_schema"]
    properties = {**schema["properties"], "language": {"type": "string", "enum": [language]}}
    description = f"Write every script in {language}. {definition['description']}"
    return {**definition, "description": description, "input_schema": {**schema, "properties": properties}}


def _failure(message: str, code: str) -> ModelResult:
    return ModelResult(dumps({"status": "error", "error": message, "error_code": code}), failed=True)
