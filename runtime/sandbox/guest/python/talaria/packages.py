"""Gets packages from the host when a script imports them. Both engines use this, so it must run on Python 3.9."""

from __future__ import annotations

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


def _load(module: str | None, position: int) -> str | None:
    """Returns what the host has to say in case the module is still missing."""
    request = {"module": module, "loaded": list(_folders), "interpreter": _site.describe()}
    reply = wire.decode(host.read_package(wire.encode(request)))

    add(reply["wheels"], position)
    note: str | None = reply.get("note")
    return note


def find_instead_of_folder(name: str) -> ModuleSpec | None:
    """A plain folder in the workspace would import as an empty namespace package, so a real package comes first."""
    if _is_for_package(sys._getframe(1)):
        return None

    _load(name, len(sys.path))
    return PathFinder.find_spec(name, list(_folders.values()))


class PackageFinder:
    """Comes last. If the host has no package with the module, the import fails with a note on what to do."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if path is not None or _is_for_package(sys._getframe(1)):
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

        # `importlib.util.find_spec` also calls this, and must get None.
        caller = sys._getframe(1).f_back
        if not note or not caller or caller.f_code.co_name != "_find_and_load_unlocked":
            return None

        error = ModuleNotFoundError(f"No module named {name!r}", name=name)
        vars(error)["__notes__"] = [note]
        raise error


def _is_for_package(frame: FrameType | None) -> bool:
    """Whether the import is not the script's. A library that looks for an optional dependency installs nothing."""
    while frame and _package_of(frame) in IMPORTERS:
        frame = frame.f_back

    return not frame or _package_of(frame) in STDLIB or bool(LIBRARY_PATH.search(frame.f_code.co_filename))


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
