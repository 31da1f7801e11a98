"""Makes CPython behave as the sandbox's interpreter does, since a script's author may not know which one runs it."""

from __future__ import annotations

import builtins
import contextlib
import errno
import functools
import io
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import IO, Any

from talaria.packages import LIBRARY_PATH
from talaria.tracebacks import format_error
from talaria_native.host import host

NO_KEYBOARD = "Nobody can type to a script. Take the value from `inputs`, or from a file"
TEMPORARY_VARIABLES = ("TMPDIR", "TEMP", "TMP")

_writers: weakref.WeakKeyDictionary[IO[Any], None] = weakref.WeakKeyDictionary()
_open, _input = io.open, input
_made_folder: str | None = None


def install(job: dict[str, Any]) -> None:
    for stream in (sys.stdout, sys.stderr):
        assert isinstance(stream, io.TextIOWrapper)
        stream.reconfigure(encoding="utf-8", errors=stream.errors, line_buffering=True)

    # Last, as in the sandbox.
    sys.path.append(os.getcwd())
    sys.argv = [job.get("scriptPath", "script.py")]
    if "scriptPath" in job:
        _import_from(os.path.dirname(job["scriptPath"]))
    threading.excepthook = _report_thread
    _keep_bytecode_out_of(os.getcwd())

    vars(builtins)["open"] = vars(io)["open"] = _Builtin(_open, _open_and_remember)
    for rename in (os.rename, os.replace):
        vars(os)[rename.__name__] = _Builtin(rename, functools.partial(_rename_anywhere, rename))
    host.before_call = flush_files

    if job.get("hasStdin"):
        from talaria_native import stdin

        stdin.install(job["code"])
    else:
        vars(builtins)["input"] = _Builtin(_input, _read_line)

    if "timeZone" in job:
        _enter_zone(job["timeZone"])
    if job.get("temporaryFolder"):
        _after_import("tempfile", lambda tempfile: _use_temporary_folder(tempfile, job["temporaryFolder"]))
    _after_import("asyncio", _adjust_asyncio)
    _after_import("multiprocessing", _fork_by_default)


def flush_files() -> None:
    """Empties Python's buffers, so that a tool sees all that the script has written."""
    for reference in _writers.keyrefs():
        # It may be closed, or in the middle of a write that a signal handler has interrupted.
        with contextlib.suppress(ValueError, RuntimeError):
            if file := reference():
                file.flush()


def remove_temporary_folder() -> None:
    """What the script has left in the folder stays."""
    if _made_folder and not host.is_fork:
        with contextlib.suppress(OSError):
            os.rmdir(_made_folder)


class _Builtin:
    """Unlike a Python function, it does not become a method when a class holds it, as in `class A: open = io.open`."""

    def __init__(self, original: Callable[..., Any], replacement: Callable[..., Any]) -> None:
        functools.update_wrapper(self, original)
        self._original, self._replacement = original, replacement

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self._replacement(*args, **keywords)

    def __repr__(self) -> str:
        return repr(self._original)

    def __reduce__(self) -> str:
        self.__module__ = "os" if self._original.__module__ == "posix" else "builtins"
        return self._original.__name__


def _open_and_remember(*args: Any, **keywords: Any) -> IO[Any]:
    file: IO[Any] = _open(*args, **keywords)
    # Flushing a pipe could block.
    if file.writable() and file.seekable():
        _writers[file] = None
    return file


def _rename_anywhere(rename: Callable[..., None], src: Any, dst: Any, **folders: Any) -> None:
    """The command sandbox mounts the workspace by itself, so the kernel will not rename a temporary file into it."""
    try:
        return rename(src, dst, **folders)
    except OSError as error:
        if error.errno != errno.EXDEV or folders or os.path.islink(src) or not os.path.isfile(src):
            raise

    import shutil

    copy = os.path.join(os.path.dirname(os.fsdecode(dst)), f".talaria-move-{os.urandom(8).hex()}")
    try:
        shutil.copy2(src, copy)
        rename(copy, dst)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(copy)
    return os.unlink(src)


def _read_line(prompt: object = "", /) -> str:
    if sys.stdin is sys.__stdin__:
        raise EOFError(NO_KEYBOARD)
    return _input(prompt)


def _report_thread(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_value and not isinstance(failure.exc_value, SystemExit):
        name = (failure.thread or threading.current_thread()).name
        sys.stderr.write(f"Exception in thread {name}:\n{format_error(failure.exc_value)}\n")


def _import_from(folder: str) -> None:
    """The script's own modules come after the standard library, and before any packages."""
    packages = (at for at, path in enumerate(sys.path) if LIBRARY_PATH.search(f"{path}/"))
    sys.path.insert(next(packages, len(sys.path) - 1), folder)
    _keep_bytecode_out_of(folder)


def _keep_bytecode_out_of(folder: str) -> None:
    """Packages that are installed elsewhere still get their bytecode cached."""
    save = SourceFileLoader.set_data

    def set_data(loader: SourceFileLoader, path: str, *args: Any, **keywords: Any) -> None:
        if not os.path.abspath(path).startswith(os.path.join(folder, "")):
            save(loader, path, *args, **keywords)

    SourceFileLoader.set_data = set_data  # type: ignore[assignment]


def _enter_zone(zone: str) -> None:
    os.environ["TZ"] = zone
    time.tzset()

    # The C library takes a name that it cannot find for UTC, and calls that by the name's first part.
    if "/" in zone and time.tzname[0] == zone.partition("/")[0] and zone != "Etc/UTC":
        print(f"[Local time is UTC, because this machine lacks the zone {zone}. Install tzdata.]", file=sys.stderr)


def _use_temporary_folder(tempfile: ModuleType, folder: str) -> None:
    """The file tools may use this folder without asking, unlike the rest of /tmp."""
    find_usual_folder = tempfile._get_default_tempdir
    variables = [os.environ.get(name) for name in TEMPORARY_VARIABLES]

    def find_folder() -> str:
        global _made_folder
        if variables == [os.environ.get(name) for name in TEMPORARY_VARIABLES]:
            with contextlib.suppress(OSError):
                os.makedirs(folder, 0o700, exist_ok=True)
                _made_folder = folder
                return folder
        return str(find_usual_folder())

    vars(tempfile)["_get_default_tempdir"] = find_folder


def _adjust_asyncio(asyncio: ModuleType) -> None:
    get_event_loop = asyncio.get_event_loop

    def get_or_make_loop() -> Any:
        try:
            return get_event_loop()
        except RuntimeError:
            asyncio.set_event_loop(asyncio.new_event_loop())
            return get_event_loop()

    def rebinding_loop_of(primitive: Any) -> Any:
        """Each run of a session has a new loop, so a lock or a queue moves on from a loop that has stopped."""
        running = asyncio.get_running_loop()
        if primitive._loop not in (None, running) and primitive._loop.is_running():
            raise RuntimeError(f"{primitive!r} is bound to a different event loop")

        primitive._loop = running
        return running

    vars(asyncio)["get_event_loop"] = get_or_make_loop
    if hasattr(asyncio, "mixins"):
        asyncio.mixins._LoopBoundMixin._get_loop = rebinding_loop_of
    else:
        # Python 3.9 binds them to a loop when they are made.
        for kind in (asyncio.Lock, asyncio.Event, asyncio.Condition, asyncio.Semaphore, asyncio.Queue):
            kind._loop = property(lambda _self: get_or_make_loop(), lambda _self, _loop: None)


def _fork_by_default(multiprocessing: ModuleType) -> None:
    """A process that is started in any other way cannot find the script's functions, as the script has no file."""
    multiprocessing.context._default_context._default_context = multiprocessing.get_context("fork")


def _after_import(name: str, adjust: Callable[[ModuleType], None]) -> None:
    """Importing the module now would slow down every run."""
    if name in sys.modules:
        adjust(sys.modules[name])
        return

    class Loader(SourceFileLoader):
        def exec_module(self, module: ModuleType) -> None:
            super().exec_module(module)
            adjust(module)

    class Finder:
        @staticmethod
        def find_spec(wanted: str, path: Sequence[str] | None = None, _target: object = None) -> ModuleSpec | None:
            spec = PathFinder.find_spec(name, path) if wanted == name else None
            if spec and spec.origin and type(spec.loader) is SourceFileLoader:
                spec.loader = Loader(name, spec.origin)
            return spec

    sys.meta_path.insert(0, Finder)
