"""What every interpreter has on disk beside its snapshot: time zones, bytecode, and modules that few scripts need."""

import contextlib
import importlib
import marshal
import os
import sys
import sysconfig
import zipimport
from collections.abc import Callable
from types import CodeType
from typing import cast

# `libraries.ts` mounts it here.
FOLDER = "/talaria/library"

# These and all that they import. Compiling the rest too would add seconds to the building of the snapshot.
PRECOMPILED_MODULES = """
    argparse bz2 calendar cmd colorsys concurrent.futures.thread configparser ctypes email.message email.mime.multipart
    email.mime.text email.parser email.policy encodings.cp1252 encodings.cp437 encodings.idna encodings.utf_16 filecmp
    getpass gettext graphlib gzip hmac html.parser http.client http.cookiejar http.cookies importlib.abc
    importlib.metadata importlib.metadata._adapters importlib.readers importlib.resources importlib.resources._adapters
    ipaddress locale logging.handlers lzma mimetypes pickle pkgutil platform plistlib pydoc queue secrets sqlite3 ssl
    tarfile timeit tomllib unittest urllib.request xml.dom.minidom xml.dom.expatbuilder xml.etree.ElementTree xml.sax
    xml.sax.saxutils zipfile
""".split()

_compile_source: Callable[[str, bytes], CodeType] = vars(zipimport)["_compile_source"]


def install() -> None:
    os.makedirs(FOLDER, exist_ok=True)
    sys.path.append(FOLDER)
    vars(zipimport)["_compile_source"] = _load_or_compile

    sysconfig.get_config_vars()["TZPATH"] = f"{FOLDER}/tzdata/zoneinfo"
    importlib.import_module("zoneinfo").reset_tzpath()


def precompile() -> None:
    """Fills the folder with bytecode. It imports what it compiles, so it must come after the snapshot is taken."""
    import compileall
    from py_compile import PycInvalidationMode

    compileall.compile_dir(FOLDER, quiet=1, invalidation_mode=PycInvalidationMode.UNCHECKED_HASH)

    os.mkdir(f"{FOLDER}/.bytecode")
    vars(zipimport)["_compile_source"] = _compile_and_save

    for name in PRECOMPILED_MODULES:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)


def _load_or_compile(path: str, source: bytes) -> CodeType:
    try:
        with open(_bytecode_path(path), "rb", buffering=0) as file:
            return cast(CodeType, marshal.loads(file.read()))
    except OSError:
        return _compile_source(path, source)


def _compile_and_save(path: str, source: bytes) -> CodeType:
    code = _load_or_compile(path, source)
    with open(_bytecode_path(path), "wb") as file:
        marshal.dump(code, file)
    return code


def _bytecode_path(source_path: str) -> str:
    return f"{FOLDER}/.bytecode/{source_path.replace('/', ':')}c"
