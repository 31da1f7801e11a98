"""Installs wheels, and runs none of their code. Only the process that builds the archive of packages loads this."""

import compileall
import re
import warnings
import zipfile
from pathlib import Path
from py_compile import PycInvalidationMode

# A wheel may keep importable files under NAME.data/purelib or NAME.data/platlib.
LIBRARY_PREFIX = re.compile(r"^[^/]+\.data/(purelib|platlib)/")

# Test suites can be most of a package, and scripts do not import them.
NOT_WORTH_COMPILING = re.compile(r"/tests/")


def install_wheels(wheels_folder: str, destination: str) -> None:
    for path in sorted(Path(wheels_folder).iterdir()):
        _unpack(path, destination)

    # A file that does not compile is left to fail if it is ever imported, as pip leaves it.
    with warnings.catch_warnings(action="ignore"):
        compileall.compile_dir(
            destination, quiet=2, rx=NOT_WORTH_COMPILING, invalidation_mode=PycInvalidationMode.UNCHECKED_HASH
        )


def _unpack(path: Path, destination: str) -> None:
    with zipfile.ZipFile(path) as wheel:
        for entry in wheel.infolist():
            entry.filename = LIBRARY_PREFIX.sub("", entry.filename)
            if entry.filename and not entry.is_dir():
                wheel.extract(entry, destination)
