"""The functions on files that need more than a system call: hard links, exact times, removing a tree, and mappings."""

import errno
import functools
import math
import mmap
import operator
import os
import pathlib
import shutil
from collections.abc import Callable
from typing import Any

from talaria.builtin import like_builtin
from talaria.host import host

AT_FDCWD = -100

_rmtree = shutil.rmtree
_utime = os.utime


def link(
    src: Any, dst: Any, *, src_dir_fd: int | None = None, dst_dir_fd: int | None = None, follow_symlinks: bool = False
) -> None:
    """Creates a hard link to a file."""
    existing, path = _path(src), _path(dst)
    try:
        host.control("link", existing, _folder(src_dir_fd), path, _folder(dst_dir_fd), bool(follow_symlinks))
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(src), None, os.fspath(dst)) from None


@functools.wraps(_utime)
def utime(path: Any, times: Any = None, *, dir_fd: int | None = None, follow_symlinks: bool = True, **ns: Any) -> None:
    """Pyodide's own drops nanoseconds, so a file would look newer than its `copy2`."""
    if isinstance(path, int) or set(ns) - {"ns"} or (times is not None and ns):
        return _utime(path, times, dir_fd=dir_fd, **ns)

    if ns:
        atime, mtime = (str(operator.index(time)) for time in ns["ns"])
    else:
        atime, mtime = ("now", "now") if times is None else (str(_nanoseconds(time)) for time in times)

    try:
        is_in_memory = host.control("utime", _path(path), _folder(dir_fd), atime, mtime, bool(follow_symlinks))
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    return _utime(path, times, dir_fd=dir_fd, **ns) if is_in_memory else None


def _nanoseconds(seconds: float) -> int:
    whole = math.floor(seconds)
    return whole * 10**9 + math.floor((seconds - whole) * 1e9)


@functools.wraps(_rmtree)
def rmtree(
    path: Any,
    ignore_errors: bool = False,
    onerror: Callable[..., object] | None = None,
    *,
    onexc: Callable[..., object] | None = None,
    dir_fd: int | None = None,
) -> None:
    try:
        host.control("permit_removal", _path(path), _folder(dir_fd))
    except PermissionError as denied:
        # An error handler would go on to remove what it can, so none is called.
        if ignore_errors:
            return
        raise PermissionError(denied.errno, denied.strerror, os.fspath(path)) from None
    except OSError as error:
        # The original rmtree hits the same error, and reports it in its own way.
        if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG):
            raise

    _rmtree(path, ignore_errors, onerror, onexc=onexc, dir_fd=dir_fd)  # type: ignore[arg-type]


class Mapping(mmap.mmap):
    __slots__ = ()
    __module__ = "mmap"
    __qualname__ = "mmap"

    def flush(self, offset: int = 0, size: int | None = None, /) -> None:
        """Emscripten can flush only from the start."""
        size = size or 0
        if offset < 0 or size < 0 or offset + size > len(self):
            raise ValueError("flush values out of range")
        super().flush()


def hardlink_to(self: pathlib.Path, target: Any) -> None:
    """pathlib leaves this out, as it is imported before `os.link` exists."""
    os.link(target, self)


def _path(path: Any) -> str:
    name = os.fsdecode(os.fsencode(path))
    if "\0" in name:
        raise ValueError("embedded null byte")
    return name


def _folder(fd: int | None) -> int:
    return AT_FDCWD if fd is None else fd


def install() -> None:
    vars(os).update(link=like_builtin(link), utime=like_builtin(utime))
    for supported in (os.supports_dir_fd, os.supports_follow_symlinks):
        supported.update((os.link, os.utime))
    os.supports_fd.add(os.utime)

    pathlib.Path.hardlink_to = hardlink_to  # type: ignore[method-assign]
    vars(shutil).update(rmtree=rmtree)
    vars(mmap).update(mmap=Mapping)
