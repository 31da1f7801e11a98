"""A session takes one run at a time, so a tool that waited for a run in its own run's session would never return."""

import contextlib
import contextvars
from collections.abc import Iterator

from ._errors import TalariaError
from ._http import Http
from ._records import Json

# One set for each run whose tool or callback this is. It has the run's session until the run ends.
_enclosing: contextvars.ContextVar[tuple[set[object], ...]] = contextvars.ContextVar("talaria_sessions", default=())


@contextlib.contextmanager
def holding_session(http: Http, request: Json) -> Iterator[None]:
    """Raises if an enclosing run has the request's session."""
    if "session" not in request or "files" in request:
        yield
        return

    is_python = request.get("language", "python") == "python"
    key = (http.url, http.token, request.get("workspace"), is_python, request["session"])
    if any(key in held for held in _enclosing.get()):
        raise TalariaError(
            f"The session {request['session']!r} is in use by the run that called this function. Use another session."
        )

    held: set[object] = {key}
    before = _enclosing.set((*_enclosing.get(), held))
    try:
        yield
    finally:
        held.clear()
        _enclosing.reset(before)
