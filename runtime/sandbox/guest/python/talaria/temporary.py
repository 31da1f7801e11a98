"""The folder that `tempfile` uses. It is a real one, made at first use, so that commands see the same files."""

import contextlib
import os
import tempfile

from talaria.workspace import quietly

# For SQLite's own scratch files, and for a script that may write no file.
IN_MEMORY_FOLDER = "/talaria/tmp"

_find_usual_folder = vars(tempfile)["_get_default_tempdir"]
_folder: str | None = None
_is_made = False


def enter(folder: str | None) -> None:
    global _folder
    _folder = folder


def leave() -> None:
    """What the script has left in the folder stays, as it would under CPython."""
    if _folder and _is_made:
        with quietly(), contextlib.suppress(OSError):
            os.rmdir(_folder)


def _find_folder() -> str:
    global _is_made

    if any(name in os.environ for name in ("TMPDIR", "TEMP", "TMP")):
        return str(_find_usual_folder())

    if _folder:
        with quietly(), contextlib.suppress(PermissionError):
            os.mkdir(_folder, 0o700)
            _is_made = True
            return _folder
    return IN_MEMORY_FOLDER


def install() -> None:
    os.putenv("SQLITE_TMPDIR", IN_MEMORY_FOLDER)
    vars(tempfile).update(_get_default_tempdir=_find_folder, tempdir=None)
