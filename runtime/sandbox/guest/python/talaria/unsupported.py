"""Makes features that cannot work in the sandbox fail at once, with a hint. Importing them still works."""

import builtins
import concurrent.futures.process
import errno
import getpass
import multiprocessing.context
import multiprocessing.process
import os
import socket
import sys
from builtins import input as builtin_input
from collections.abc import Callable
from typing import NoReturn

from talaria.builtin import like_builtin

NO_NETWORK = (
    "A script has no sockets. For HTTP, use urllib.request, requests, or the tools http_request and web_extract"
)
NO_KEYBOARD = "Nobody can type to a script. Take the value from `inputs`, or from a file"
NO_PROCESSES = (
    "A script cannot start Python processes. Use concurrent.futures.ThreadPoolExecutor, "
    "whose tool calls overlap, or subprocess.run"
)
NO_EXEC = "A script cannot fork or replace its process. Use subprocess.run"
NO_LOAD = "A script cannot see the machine's load. Run `uptime` with subprocess.run"

NETWORK_FUNCTIONS = """
    create_connection create_server socketpair getaddrinfo getnameinfo gethostbyname gethostbyname_ex gethostbyaddr
""".split()
SHARED_OBJECTS = """
    Pool Manager Pipe Queue JoinableQueue SimpleQueue Lock RLock Condition Semaphore BoundedSemaphore Event Barrier
    Value Array RawValue RawArray
""".split()


def install() -> None:
    _disable(socket.socket, ["__init__"], lambda: OSError(errno.ENETUNREACH, NO_NETWORK))
    _disable(socket, NETWORK_FUNCTIONS, lambda: OSError(errno.ENETUNREACH, NO_NETWORK))

    vars(builtins)["input"] = like_builtin(_read_line)
    _disable(getpass, ["getpass"], lambda: EOFError(NO_KEYBOARD))

    for owner in (multiprocessing, multiprocessing.context.BaseContext):
        _disable(owner, SHARED_OBJECTS, lambda: OSError(errno.ENOTSUP, NO_PROCESSES))
    _disable(multiprocessing.process.BaseProcess, ["start"], lambda: OSError(errno.ENOTSUP, NO_PROCESSES))
    _disable(concurrent.futures.ProcessPoolExecutor, ["__init__"], lambda: OSError(errno.ENOTSUP, NO_PROCESSES))

    # The C library would make up its answer.
    _disable(os, ["getloadavg"], lambda: OSError(errno.ENOTSUP, NO_LOAD))

    starters = [name for name in dir(os) if name.startswith(("fork", "exec", "spawn"))]
    _disable(os, [*starters, "forkpty", "posix_spawn", "posix_spawnp"], lambda: OSError(errno.ENOTSUP, NO_EXEC))


def allow_input() -> None:
    """For a run that has a stdin."""
    vars(builtins)["input"] = builtin_input


def _read_line(prompt: object = "", /) -> str:
    if sys.stdin is sys.__stdin__:
        raise EOFError(NO_KEYBOARD)
    return builtin_input(prompt)


def _disable(owner: object, names: list[str], error: Callable[[], Exception]) -> None:
    def refuse(*_args: object, **_options: object) -> NoReturn:
        raise error()

    for name in names:
        setattr(owner, name, refuse)
