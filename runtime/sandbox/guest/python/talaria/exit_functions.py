"""What CPython calls at exit. After most scripts, the standard library's own functions would only take time."""

import atexit
import logging
import threading

from talaria.host import host

_unused: tuple[int, int] | None = None


def install() -> None:
    global _unused
    _unused = _counts()


def run() -> None:
    if host.threads.has_spawned or _counts() != _unused:
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()


def _counts() -> tuple[int, int]:
    """The functions that are registered, and the handlers that `logging` would close."""
    return atexit._ncallbacks(), len(vars(logging)["_handlerList"])
