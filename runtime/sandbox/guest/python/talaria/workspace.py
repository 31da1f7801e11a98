"""What Python itself must do for the workspace. The files come from `files/workspace.ts`, below the C library."""

import builtins
import functools
import gc
import io
import os
import sys
import tempfile
import weakref
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import IO, Any

TEMPORARY_FOLDER = "/talaria/tmp"

# No such file exists. Changing its mode tells `files/workspace.ts` the mask, of which Emscripten keeps none.
UMASK_PATH = "/proc/self/umask"

# In the order of opening. A set's order would depend on addresses, and a replay must flush as its run did.
_writers: weakref.WeakKeyDictionary[IO[Any], None] = weakref.WeakKeyDictionary()
_open = io.open
_umask = 0o022


@functools.wraps(_open)
def open_and_remember(*args: Any, **keywords: Any) -> IO[Any]:
    file: IO[Any] = _open(*args, **keywords)
    if file.writable():
        _writers[file] = None
    return file


def flush_files() -> None:
    """Empties Python's buffers, so that a tool sees all that the script has written."""
    for file in list(_writers) if _writers else ():
        try:
            file.flush()
        except ValueError:  # It is closed, or detached.
            del _writers[file]


def finish_files() -> None:
    """Lets go of the script's variables, as CPython does at exit, so that an archive left open writes its ending."""
    flush_files()
    if _writers:
        # Left to the collector, a file in a cycle could be closed before the archive that is wrapped around it.
        vars(sys.modules["__main__"]).clear()
        gc.collect()


def umask(mask: int, /) -> int:
    global _umask

    os.chmod(UMASK_PATH, mask)
    previous, _umask = _umask, mask & 0o777
    return previous


class WorkspaceFinder:
    """Imports from the workspace, last of all. On `sys.path`, it would be listed for every import, however large."""

    root = "/"

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if path is not None or name in sys.stdlib_module_names:
            return None

        stem = os.path.join(cls.root, name)
        if not (os.path.exists(f"{stem}.py") or os.path.isdir(stem)):
            return None

        # The script may have written the module since the folder was last listed.
        sys.path_importer_cache.pop(cls.root, None)
        return PathFinder.find_spec(name, [cls.root], target)


def enter(root: str, home: str) -> None:
    WorkspaceFinder.root = root
    os.environ["HOME"] = home


def install() -> None:
    builtins.open = io.open = open_and_remember  # type: ignore[assignment]
    os.umask = umask
    os.environ["TMPDIR"] = tempfile.tempdir = TEMPORARY_FOLDER

    sys.path.remove("")
    sys.meta_path.append(WorkspaceFinder)

    # It would look for tables under /etc, each of which is outside the workspace and so a question.
    import mimetypes

    mimetypes.knownfiles.clear()
