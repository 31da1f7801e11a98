"""Sends each of the standard library's ways to run a program through the terminal tool."""

import asyncio
import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from talaria import async_process, command_line
from talaria.builtin import like_builtin
from talaria.popen import Popen
from talaria.terminal_call import TerminalCall


def install() -> None:
    command_line.install()
    sys.executable = "python3"

    # The rest of subprocess, and os.popen, are built on these three.
    vars(subprocess).update(
        Popen=Popen, run=_timed_by_terminal(subprocess.run), call=_timed_by_terminal(subprocess.call)
    )
    vars(os).update(system=like_builtin(system))
    vars(shutil).update(which=which)

    vars(asyncio.subprocess).update(Process=async_process.Process)
    for module in (asyncio, asyncio.subprocess):
        vars(module).update(
            create_subprocess_exec=async_process.create_subprocess_exec,
            create_subprocess_shell=async_process.create_subprocess_shell,
        )


def _timed_by_terminal(function: Callable[..., Any]) -> Callable[..., Any]:
    """Uses the terminal's timeout, which excludes the wait for approval and keeps the output so far."""

    @functools.wraps(function)
    def timed(*args: Any, timeout: float | None = None, **options: Any) -> Any:
        return function(*args, _kill_after=timeout, **options)

    return timed


def system(command: Any) -> int:
    """Runs a shell command, and returns its wait status."""
    code = Popen(os.fspath(command), shell=True).wait()
    return -code if code < 0 else code << 8


def which(cmd: Any, mode: int = os.F_OK | os.X_OK, path: Any = None) -> str | bytes | None:
    """Finds a program where the terminal would."""
    name = os.fsdecode(cmd)
    search_path = os.fsdecode(os.environ.get("PATH", os.defpath) if path is None else path)

    # A bare name is looked up in the terminal's own PATH.
    folders = search_path.replace(command_line.PLACEHOLDER_PATH, "").split(":")
    folders = [""] if "/" in name else folders
    candidates = dict.fromkeys(os.path.join(folder, name) for folder in folders)

    call = TerminalCall(f"type -P -- {' '.join(map(command_line.quote, candidates))}", name)
    call.start()

    found = call.wait().stdout.partition(b"\n")[0]
    return (found if isinstance(cmd, bytes) else os.fsdecode(found)) or None
