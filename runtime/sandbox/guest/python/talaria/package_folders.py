"""Where the sandbox has packages."""

import contextlib
import gc
import importlib
import os
import sys
from typing import Any

from talaria import command_line, packages, workspace

# `libraries.ts` mounts it here.
FOLDER = "/talaria/site-packages"


class MountedSite:
    def __init__(self) -> None:
        self._folders: list[str] = []

    def describe(self) -> None:
        return None

    def open(self, wheel: dict[str, Any]) -> str:
        self._folders.append(f"{FOLDER}/{wheel['hash']}")

        # Compiled modules find Pyodide's shared libraries this way. Only the C library sees it, and commands do not.
        os.putenv("LD_LIBRARY_PATH", ":".join(self._folders))
        return self._folders[-1]


def install() -> None:
    packages.install(MountedSite())


def leave_host() -> list[Any]:
    """For a process that has no host to ask for modules. Returns the finders that it had."""
    finders = sys.meta_path[:]
    sys.meta_path[:] = [each for each in finders if each not in (workspace.WorkspaceFinder, packages.PackageFinder)]
    return finders


def preload(hashes: str, modules: str) -> None:
    """Imports modules before any script. Each argument is a list of words."""
    packages.add([{"hash": each} for each in hashes.split()], len(sys.path))
    finders = leave_host()

    # The script's own import will show the error.
    with contextlib.suppress(Exception):
        for name in modules.split():
            importlib.import_module(name)

    sys.meta_path += [each for each in finders if each not in sys.meta_path]
    command_line.remember_environment()
    gc.freeze()


def reseed() -> None:
    """A preloaded generator would give every run the same numbers."""
    if generators := sys.modules.get("numpy.random"):
        generators.seed()
