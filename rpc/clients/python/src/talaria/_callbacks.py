import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypedDict, get_args

from ._errors import TalariaError
from ._records import Approval, Decision, Json, Output, Question
from ._threads import in_thread
from ._tool import is_async


class Callbacks(TypedDict, total=False):
    on_start: Callable[[str], object] | None
    on_output: Callable[[Output], object] | None
    on_approval: Callable[[Approval], Decision | bool | Awaitable[Decision | bool]] | None
    on_question: Callable[[Question], str | None | Awaitable[str | None]] | None


class CallbackFailed(Exception):
    """Holds a `TalariaError` that a callback raised, so that it is not taken for one about the callback's own run."""

    def __init__(self, error: TalariaError) -> None:
        self.error = error


async def call_back(callback: Callable[[Any], Any], argument: object, *, prefer_caller: bool = True) -> Any:
    """Calls a user's callback, which may be async, or may block as `input()` does."""
    try:
        if is_async(callback):
            return await callback(argument)

        result = await in_thread(lambda: callback(argument), prefer_caller=prefer_caller)
        return await result if inspect.isawaitable(result) else result
    except TalariaError as error:
        raise CallbackFailed(error) from None


async def ask(callback: Callable[[Any], Any], prompt: Approval | Question) -> Json:
    """Returns the body that answers the prompt."""
    answer = await call_back(callback, prompt)

    if isinstance(prompt, Question):
        return {"decision": "deny"} if answer is None else {"answer": str(answer)}
    if isinstance(answer, bool):
        return {"decision": "once" if answer else "deny"}
    if answer not in get_args(Decision):
        raise TypeError(f"on_approval returned {answer!r}. Return True, False, 'once', 'session', 'always' or 'deny'.")
    return {"decision": answer}
