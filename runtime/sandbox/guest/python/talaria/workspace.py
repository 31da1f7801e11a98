"""What Python itself must do for the workspace. The files come from `files/system_calls.ts`, below the C library."""

import builtins
import contextlib
import functools
import gc
import io
import os
import sys
import weakref
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from types import ModuleType
from typing import IO, Any

from talaria import packages
from talaria.builtin import like_builtin
from talaria.host import host

# In the order of opening. A set's order would depend on addresses, and a replay must flush as its run did.
_writers: weakref.WeakKeyDictionary[IO[Any], None] = weakref.WeakKeyDictionary()
_open = io.open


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
    """Clears the script's variables, as CPython does at exit, so that an archive left open writes its ending."""
    flush_files()
    if not host.control("has_open_files"):
        return

    # Left to the collector, a file in a cycle could be closed before the archive that is wrapped around it.
    vars(sys.modules["__main__"]).clear()
    gc.collect()

    # A module or a traceback may still hold a connection, which would leave its journal behind.
    if (sqlite := sys.modules.get("_sqlite3")) and host.control("has_open_files"):
        for connection in [each for each in gc.get_objects() if issubclass(type(each), sqlite.Connection)]:
            with contextlib.suppress(sqlite.Error):
                connection.close()


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """For operations that we make on the script's behalf. If the policy denies one, the script is not told."""
    host.control("quiet", True)
    try:
        yield
    finally:
        host.control("quiet", False)


class WorkspaceFinder:
    """Imports from the script's folder and the workspace, last of all. On `sys.path`, each import would list them."""

    roots = ["/"]
    # The script's folder, if it is not in the workspace.
    outside: str | None = None

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if path is not None or name in sys.stdlib_module_names:
            return None

        if cls.outside and (sibling := _find_outside(name, cls.outside)):
            return sibling

        stems = {root: os.path.join(root, name) for root in cls.roots}
        with quietly():
            stems = {root: stem for root, stem in stems.items() if os.path.exists(f"{stem}.py") or os.path.isdir(stem)}
        if not stems:
            return None

        # The script may have written the module since the folder was last listed.
        for root in stems:
            sys.path_importer_cache.pop(root, None)
        spec = PathFinder.find_spec(name, list(stems), target)
        if not spec or spec.origin:
            return spec
        with quietly():
            return packages.find_instead_of_folder(name, *stems.values()) or spec


def _find_outside(name: str, folder: str) -> ModuleSpec | None:
    """Listing the folder would need an approval of its own. No other module takes the place of one that is denied."""
    for file in (os.path.join(folder, name, "__init__.py"), os.path.join(folder, f"{name}.py")):
        try:
            os.stat(file)
        except PermissionError:
            raise ImportError(f"The script may not read {file}", name=name, path=file) from None
        except OSError:
            continue
        return spec_from_file_location(name, file)
    return None


def enter(root: str) -> None:
    WorkspaceFinder.roots = [root]


def import_also_from(folder: str) -> None:
    (workspace,) = WorkspaceFinder.roots
    WorkspaceFinder.roots = [folder, workspace]
    if os.path.commonpath([folder, workspace]) != workspace:
        WorkspaceFinder.outside = folder


def install() -> None:
    vars(builtins)["open"] = vars(io)["open"] = like_builtin(open_and_remember)
    host.before_call = flush_files

    sys.path.remove("")
    sys.meta_path.append(WorkspaceFinder)

    # mimetypes would read tables under /etc. Each is outside the workspace, and so would prompt the user.
    import mimetypes

    mimetypes.knownfiles.clear()
