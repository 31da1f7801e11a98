"""Unpacks and compiles wheels, and runs none of their code. Both engines use it, so it must run on Python 3.9.

As a program, it takes a bytecode tag, a folder and wheels. It installs each in a subfolder that has the wheel's name.
"""

from __future__ import annotations

import compileall
import os
import re
import shutil
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path
from py_compile import PycInvalidationMode
from typing import IO

WRONG_VERSION_STATUS = 3

# A wheel may keep importable files under NAME.data/purelib or NAME.data/platlib.
LIBRARY_PREFIX = re.compile(r"^[^/]+\.data/(purelib|platlib)/")

# Test suites can be most of a package, and scripts do not import them.
NOT_WORTH_COMPILING = re.compile(r"/tests/")


def unpack(wheel_file: str | IO[bytes], folder: str) -> None:
    os.makedirs(folder, exist_ok=True)

    with zipfile.ZipFile(wheel_file) as wheel:
        for entry in wheel.infolist():
            entry.filename = LIBRARY_PREFIX.sub("", entry.filename)
            if entry.filename and not entry.is_dir():
                is_program = entry.external_attr >> 16 & 0o111
                os.chmod(wheel.extract(entry, folder), 0o755 if is_program else 0o644)

    # A file that does not compile is left to fail if it is ever imported, as pip leaves it.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        mode = PycInvalidationMode.UNCHECKED_HASH
        compileall.compile_dir(folder, quiet=2, rx=NOT_WORTH_COMPILING, invalidation_mode=mode)


def install(wheel_file: str | IO[bytes], folder: Path) -> None:
    """The folder appears whole or not at all, also if several processes install the same wheel."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    partial = tempfile.mkdtemp(prefix="partial-", dir=folder.parent)

    try:
        unpack(wheel_file, partial)
        os.rename(partial, folder)
    except OSError:
        if not folder.exists():
            raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def main(cache_tag: str, destination: str, *wheels: str) -> None:
    if sys.implementation.cache_tag != cache_tag:
        sys.exit(WRONG_VERSION_STATUS)

    for wheel in wheels:
        install(wheel, Path(destination, Path(wheel).stem))


if __name__ == "__main__" and sys.platform != "emscripten":
    main(*sys.argv[1:])
