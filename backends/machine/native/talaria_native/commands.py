"""Has the policy judge each program that the script starts as a `terminal` call, and `shutil.rmtree` as `rm -r`."""

from __future__ import annotations

import errno
import os
import shlex
import sys
import threading
import time
from typing import Any

from talaria.bridge import ToolError, _call_tool
from talaria_native.changes import path_of, real_path

# In each of these audit events, the position of the program and of its arguments.
PROGRAM_EVENTS = {"subprocess.Popen": (0, 1), "os.exec": (0, 1), "os.posix_spawn": (0, 1), "os.spawn": (1, 2)}

# File times are coarse, so they can be slightly behind the clock.
CLOCK_TICK_SECONDS = 0.01

_last = threading.local()
_job: dict[str, Any] = {}
_started_at = 0.0


def install() -> None:
    sys.addaudithook(_on_event)


def enter(job: dict[str, Any]) -> None:
    """Called before each script."""
    global _job, _started_at
    _job, _started_at = job, time.time() - CLOCK_TICK_SECONDS


def _on_event(event: str, args: tuple[Any, ...]) -> None:
    if event == "os.system":
        _judge(os.fsdecode(args[0]), None)
    elif event == "shutil.rmtree" and _job.get("isManaged"):
        _judge_removal(*args)
    elif event in PROGRAM_EVENTS:
        program, argv = (args[position] for position in PROGRAM_EVENTS[event])
        words = [os.fsdecode(word) for word in (program, *list(argv)[1:])]

        # `Popen` may go on to call `posix_spawn` for the same program.
        is_repeat = event == "os.posix_spawn" and vars(_last).pop("words", None) == words
        _last.words = words if event == "subprocess.Popen" else None
        if not is_repeat:
            _judge(_as_command(words), args[2] if event == "subprocess.Popen" else None)


def _judge_removal(path: Any, folder: int | None = None) -> None:
    """As in the sandbox, a script may remove a tree that it has made. One that chose this engine may remove any."""
    tree = real_path(os.path.join(path_of(folder) if folder else os.getcwd(), os.fsdecode(path)), follows_link=False)
    if not os.path.isdir(tree) or os.path.islink(tree):
        return
    if (temporary := _job.get("temporaryFolder")) and (tree + "/").startswith(temporary + "/"):
        return

    below = (os.path.join(parent, name) for parent, folders, files in os.walk(tree) for name in folders + files)
    if _is_older_than_run(tree) or any(map(_is_older_than_run, below)):
        _judge(f"rm -r -- {shlex.quote(tree)}", None)


def _is_older_than_run(path: str) -> bool:
    try:
        return os.lstat(path).st_ctime < _started_at
    except OSError:
        return False


def _as_command(words: list[str]) -> str:
    """With `shell=True`, rules see the text that the script wrote."""
    return words[2] if len(words) == 3 and words[:2] == ["/bin/sh", "-c"] else shlex.join(words)


def _judge(command: str, cwd: Any) -> None:
    try:
        _call_tool("terminal.check", {"cmd": command, "workdir": os.path.abspath(os.fsdecode(cwd or "."))})
    except ToolError as error:
        raise PermissionError(errno.EACCES, f"Cannot run {command[:100]}: {error.message}") from None
