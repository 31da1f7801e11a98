"""Formats a program, its arguments and its environment as shell text that the policy and people can read."""

import os
import shlex
from collections.abc import Mapping
from typing import Any

# The sandbox cannot see the terminal's variables. If a script passes on one of its own unchanged, such as this PATH,
# the program gets the terminal's value instead.
PLACEHOLDER_PATH = "/usr/local/bin:/usr/bin:/bin"
STARTING_ENVIRONMENT: dict[str, str] = {}


def install() -> None:
    os.environ["PATH"] = PLACEHOLDER_PATH


def remember_environment() -> None:
    """Called before any script starts. Only what a script changes from here on is passed to programs."""
    STARTING_ENVIRONMENT.update(os.environ)


def set_home(home: str) -> None:
    os.environ["HOME"] = STARTING_ENVIRONMENT["HOME"] = home


def words_of(args: Any, shell: bool, executable: Any) -> list[str]:
    """The program and its arguments, by the rules of subprocess.Popen."""
    if shell and isinstance(args, os.PathLike):
        raise TypeError("path-like args is not allowed when shell is true")

    words = [args] if isinstance(args, (str, bytes, os.PathLike)) else list(args)
    if shell:
        words = ["/bin/sh", "-c", *words]

    words[0] = executable or words[0]
    return [os.fsdecode(word) for word in words]


def command_line(words: list[str], env: Mapping[Any, Any] | None) -> str:
    """`exec` bypasses shell builtins, leaves the shell's state unchanged, and lets death by a signal be seen."""
    changes = _changes_for(os.environ if env is None else env)
    if changes and "=" in words[0]:
        raise ValueError(f"{words[0]!r} would be taken for a variable. Give variables in env, or use shell=True")

    if changes:
        return " ".join(["exec", "env", *changes, *map(quote, words)])
    return " ".join(["exec --" if words[0].startswith("-") else "exec", *map(quote, words)])


def quote(word: str) -> str:
    if "\0" in word:
        raise ValueError("embedded null byte")

    try:
        word.encode()
    except UnicodeEncodeError:
        return "$'" + "".join(map(_escape_byte, os.fsencode(word))) + "'"
    return shlex.quote(word)


def _escape_byte(byte: int) -> str:
    return chr(byte) if 0x20 <= byte < 0x7F and byte not in b"'\\" else f"\\x{byte:02x}"


def _changes_for(env: Mapping[Any, Any]) -> list[str]:
    """The arguments with which `env` turns the terminal's environment into this one."""
    wanted = {os.fsdecode(name): os.fsdecode(value) for name, value in env.items()}
    if any("=" in name for name in wanted):
        raise ValueError("illegal environment variable name")

    changed = {name: value for name, value in wanted.items() if STARTING_ENVIRONMENT.get(name) != value}
    assignments = [_assignment(name, value) for name, value in changed.items()]

    if len(changed) == len(wanted):
        return ["-i", *assignments]
    return [*(f"-u {name}" for name in STARTING_ENVIRONMENT if name not in wanted), *assignments]


def _assignment(name: str, value: str) -> str:
    parts = value.split(PLACEHOLDER_PATH) if name == "PATH" else [value]
    return quote(f"{name}=") + '"$PATH"'.join(part and quote(part) for part in parts)
