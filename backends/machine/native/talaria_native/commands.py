"""Has the policy judge each program that the script starts, as it judges a `terminal` call."""

from __future__ import annotations

import errno
import os
import shlex
import sys
import threading
from typing import Any

from talaria.bridge import ToolError, _call_tool

# In each of these audit events, the position of the program and of its arguments.
PROGRAM_EVENTS = {"subprocess.Popen": (0, 1), "os.exec": (0, 1), "os.posix_spawn": (0, 1), "os.spawn": (1, 2)}

_last = threading.local()


def install() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, args: tuple[Any, ...]) -> None:
    if event == "os.system":
        _judge(os.fsdecode(args[0]), None)
    elif event in PROGRAM_EVENTS:
        program, argv = (args[position] for position in PROGRAM_EVENTS[event])
        words = [os.fsdecode(word) for word in (program, *list(argv)[1:])]

        # `Popen` may go on to call `posix_spawn` for the same program.
        is_repeat = event == "os.posix_spawn" and vars(_last).pop("words", None) == words
        _last.words = words if event == "subprocess.Popen" else None
        if not is_repeat:
            _judge(_as_command(words), args[2] if event == "subprocess.Popen" else None)


def _as_command(words: list[str]) -> str:
    """With `shell=True`, rules see the text that the script wrote."""
    return words[2] if len(words) == 3 and words[:2] == ["/bin/sh", "-c"] else shlex.join(words)


def _judge(command: str, cwd: Any) -> None:
    try:
        _call_tool("terminal.check", {"cmd": command, "workdir": os.path.abspath(os.fsdecode(cwd or "."))})
    except ToolError as error:
        raise PermissionError(errno.EACCES, f"Cannot run {command[:100]}: {error.message}") from None
