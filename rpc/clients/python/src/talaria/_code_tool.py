"""`execute_code`, over the user's functions, for a model."""

import dataclasses
import uuid
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from . import _adapters as adapters
from ._errors import ApiError, ApprovalRequired
from ._json import loads
from ._model_result import ModelResult, failure, fit_for_model
from ._records import Json, Question, Run

# The statuses for a request that the model got wrong, and can correct.
MISTAKES = (400, 403, 413, 422, 424)


class AsyncCodeTool(adapters.Adapters):
    """Made by `AsyncTalaria.code_tool`."""

    def __init__(
        self,
        definition: Json,
        execute: Callable[[Json], Awaitable[Run]],
        cancel: Callable[[str], Awaitable[Run]],
        images: bool,
    ) -> None:
        super().__init__(definition, None, self.call)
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
            return failure(str(error), "invalid_arguments")

        try:
            run = await self._execute(script)
        except ApprovalRequired as error:
            run = await self._give_up(error)
        except ApiError as error:
            if error.status not in MISTAKES or error.run_id:
                raise
            return failure(error.message, error.code)
        return fit_for_model(run, with_images=self._images)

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

    async def _give_up(self, error: ApprovalRequired) -> Run:
        request = error.request
        if isinstance(request, Question):
            why = "Nobody can answer a question here. Go on with your best judgement, and say what you assumed."
        else:
            why = (
                f"{request.reason} That needs approval, which nobody can give here. Find another way, or tell the user."
            )

        run = await self._cancel(request.run_id)
        return dataclasses.replace(run, status="error", error=f"The script was stopped. {why}", error_code="denied")
