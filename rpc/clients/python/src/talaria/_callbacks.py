from collections.abc import Awaitable, Callable
from typing import Any, TypedDict, get_args

from ._records import Approval, Decision, Json, Output, Question
from ._threads import call_back


class Callbacks(TypedDict, total=False):
    on_start: Callable[[str], object] | None
    on_output: Callable[[Output], object] | None
    on_approval: Callable[[Approval], Decision | bool | Awaitable[Decision | bool]] | None
    on_question: Callable[[Question], str | None | Awaitable[str | None]] | None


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
