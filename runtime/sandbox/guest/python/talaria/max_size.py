"""Gives scripts the `sys.maxsize` of a 64-bit Python, because they use it as a number that is larger than any other."""

import csv
import sys
from _csv import field_size_limit as real_field_size_limit

from talaria import library, package_folders
from talaria.builtin import like_builtin

REAL = sys.maxsize
FOR_SCRIPTS = 2**63 - 1

# Code in these places reads it to learn the platform's word size, or passes it to C.
LIBRARIES = ("/lib/python", library.FOLDER, package_folders.FOLDER, "<frozen ")


def install() -> None:
    del sys.maxsize
    vars(sys)["__getattr__"] = _missing_attribute
    vars(csv)["field_size_limit"] = like_builtin(field_size_limit)


def field_size_limit(new_limit: int | None = None) -> int:
    """Sets an upper limit on parsed fields, and returns the old one."""
    return real_field_size_limit() if new_limit is None else real_field_size_limit(min(new_limit, REAL))


def _missing_attribute(name: str) -> int:
    if name != "maxsize":
        raise AttributeError(f"module 'sys' has no attribute {name!r}")
    return REAL if sys._getframe(1).f_code.co_filename.startswith(LIBRARIES) else FOR_SCRIPTS
