"""Prints, as JSON, what each of the given folders holds. Archives and databases are opened, as their bytes vary."""

import gzip
import json
import os
import sqlite3
import stat
import sys
import tarfile
import zipfile
from pathlib import Path


def content_of(path):
    if path.is_symlink():
        return os.readlink(path)
    if path.is_dir():
        return None

    match path.suffixes:
        case [".db"]:
            return list(sqlite3.connect(path).iterdump())
        case [".zip"]:
            with zipfile.ZipFile(path) as archive:
                return {name: repr(archive.read(name)) for name in archive.namelist()}
        case [".tar", *_]:
            with tarfile.open(path) as archive:
                return {item.name: repr(item.isfile() and archive.extractfile(item).read()) for item in archive}
        case [*_, ".gz"]:
            return repr(gzip.decompress(path.read_bytes()))
    return repr(path.read_bytes())


def describe(folder):
    modes = {path: stat.filemode(path.lstat().st_mode) for path in folder.rglob("*")}
    return {str(path.relative_to(folder)): [mode, content_of(path)] for path, mode in modes.items()}


print(json.dumps([describe(Path(folder)) for folder in sys.argv[1:]]))
