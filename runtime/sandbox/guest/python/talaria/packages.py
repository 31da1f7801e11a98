"""Gets packages from the host when a script imports them. Both engines use this, so it must run on Python 3.9."""

from __future__ import annotations

import itertools
import os
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import FrameType
from typing import Any, Protocol

from talaria import wire
from talaria.host import host

TOOLS_HINT = "`tools` is a global, and needs no import: tools.read_file(path=...)."
STDLIB_HINT = "This part of the standard library is not available here."

STDLIB: frozenset[str] = getattr(sys, "stdlib_module_names", frozenset())

MAX_FOLDERS_SEARCHED = 20

LIBRARY_PATH = re.compile("/(site|dist)-packages/")

# These import on behalf of their caller.
IMPORTERS = ("importlib", "_frozen_importlib", "pickle", "pkgutil", "runpy", "talaria", "talaria_native")


class Site(Protocol):
    """Where an engine keeps installed wheels."""

    def describe(self) -> object:
        """What the host needs to know to choose wheels."""

    def open(self, wheel: dict[str, Any]) -> str:
        """Returns the folder of a wheel that the host has chosen."""


_site: Site

# The folder of each wheel on `sys.path`, by the wheel's hash.
_folders: dict[str, str] = {}


def install(site: Site) -> None:
    global _site
    _site = site
    sys.meta_path.append(PackageFinder)


def load_planned() -> None:
    """Loads the packages that the host knew of before the script started. They come before the interpreter's own."""
    own = (at for at, path in enumerate(sys.path) if path.endswith(("site-packages", "dist-packages")))
    if note := _load(None, next(own, len(sys.path))):
        print(f"[{note}]", file=sys.stderr)


def add(wheels: Sequence[dict[str, Any]], position: int) -> None:
    new = {wheel["hash"]: _site.open(wheel) for wheel in wheels if wheel["hash"] not in _folders}
    _folders.update(new)
    sys.path[position:position] = new.values()


def folders() -> list[str]:
    return list(_folders.values())


def answer_pip(words: Sequence[str]) -> tuple[int, str, str] | None:
    """If this command has pip install what the run has named, returns the status, stdout and stderr to give for it."""
    if not all(any(part in word for word in words) for part in ("pip", "install")):
        return None

    import shlex

    command = words[2] if len(words) == 3 and words[1] == "-c" else shlex.join(words)
    command = command.replace(shlex.quote(sys.executable), "python3", 1)
    answer = _ask({"module": None, "command": command}, len(sys.path)).get("pip")
    return (answer[0], answer[1], answer[2]) if answer else None


def _load(module: str | None, position: int) -> str | None:
    """Returns what the host has to say in case the module is still missing."""
    return _ask({"module": module}, position).get("note")


def _ask(request: dict[str, object], position: int) -> dict[str, Any]:
    request = {**request, "loaded": list(_folders), "interpreter": _site.describe()}
    reply: dict[str, Any] = wire.decode(host.read_package(wire.encode(request)))

    add(reply["wheels"], position)
    return reply


def find_instead_of_folder(name: str, *portions: str) -> ModuleSpec | None:
    """A folder with no modules would import as an empty namespace package, so a real package comes first."""
    listings = (each for folder in portions for each in itertools.islice(os.walk(folder), MAX_FOLDERS_SEARCHED))
    if _is_for_package(sys._getframe(1)) or any(file.endswith(".py") for *_, files in listings for file in files):
        return None

    _load(name, len(sys.path))
    return PathFinder.find_spec(name, folders())


class PackageFinder:
    """Comes last. If the host has no package with the module, the import fails with a note on what to do."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if path is not None:
            return None

        # `importlib.util.find_spec` also calls this, and must get None.
        caller = sys._getframe(1).f_back
        is_import = caller is not None and caller.f_code.co_name == "_find_and_load_unlocked"
        if _is_for_package(caller) and not (is_import and name not in STDLIB and _is_required(caller)):
            return None

        note: str | None
        if name == "tools" or name in STDLIB:
            note = TOOLS_HINT if name == "tools" else STDLIB_HINT
        else:
            note = _load(name, len(sys.path))

        for finder in (PathFinder, *sys.meta_path[sys.meta_path.index(cls) + 1 :]):
            spec: ModuleSpec | None = finder.find_spec(name, path) if hasattr(finder, "find_spec") else None
            if spec:
                return spec

        if not note or not is_import:
            return None

        error = ModuleNotFoundError(f"No module named {name!r}", name=name)
        vars(error)["__notes__"] = [note]
        raise error


def _is_for_package(frame: FrameType | None) -> bool:
    """Whether the import is not the script's."""
    while frame and _package_of(frame) in IMPORTERS:
        frame = frame.f_back

    return not frame or _package_of(frame) in STDLIB or bool(LIBRARY_PATH.search(frame.f_code.co_filename))


def _is_required(frame: FrameType | None) -> bool:
    """Whether a library's import is one that the script's call needs. One that it only tries installs nothing."""
    from talaria.required_imports import is_required

    frames = []
    while frame:
        if LIBRARY_PATH.search(frame.f_code.co_filename):
            frames.append(frame)
        elif _package_of(frame) not in IMPORTERS and (not frames or _package_of(frame) not in STDLIB):
            break
        frame = frame.f_back
    return is_required(frames)


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
