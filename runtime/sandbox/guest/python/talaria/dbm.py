"""Replaces `dbm`, which Pyodide leaves out and `shelve` needs. Its files are those of CPython's `dbm.sqlite3`."""

import os
import sys
from collections.abc import Iterator, MutableMapping
from typing import Self

type Text = str | bytes

error = (OSError,)

OPEN_MODES = {"r": "ro", "w": "rw", "c": "rwc", "n": "rwc"}


class Database(MutableMapping[Text, Text]):
    def __init__(self, path: str, flag: str) -> None:
        import sqlite3
        from pathlib import Path

        uri = f"{Path(path).absolute().as_uri()}?mode={OPEN_MODES[flag]}"
        self._is_read_only = flag == "r"
        self._connection = sqlite3.connect(uri, autocommit=True, uri=True)

        if not self._is_read_only:
            self._connection.executescript("""
                PRAGMA journal_mode = WAL;
                CREATE TABLE IF NOT EXISTS Dict (key BLOB UNIQUE NOT NULL, value BLOB NOT NULL);
            """)

    def __getitem__(self, key: Text) -> bytes:
        row = self._connection.execute("SELECT value FROM Dict WHERE key = CAST(? AS BLOB)", (key,)).fetchone()
        if row is None:
            raise KeyError(key)
        return bytes(row[0])

    def __setitem__(self, key: Text, value: Text) -> None:
        self._change("REPLACE INTO Dict VALUES (CAST(? AS BLOB), CAST(? AS BLOB))", key, value)

    def __delitem__(self, key: Text) -> None:
        if not self._change("DELETE FROM Dict WHERE key = CAST(? AS BLOB)", key):
            raise KeyError(key)

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.keys())

    def __len__(self) -> int:
        return int(self._connection.execute("SELECT count(*) FROM Dict").fetchone()[0])

    def keys(self) -> list[bytes]:  # type: ignore[override]
        return [key for (key,) in self._connection.execute("SELECT key FROM Dict")]

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _change(self, statement: str, *values: Text) -> int:
        if self._is_read_only:
            raise OSError("The database was opened for reading only")
        return self._connection.execute(statement, values).rowcount


def open(file: Text | os.PathLike[str], flag: str = "r", mode: int = 0o666) -> Database:
    if flag not in OPEN_MODES:
        raise ValueError("Flag must be one of 'r', 'w', 'c', or 'n'")

    # This creates or empties the file, and fails as an OSError where SQLite would not.
    flags = {"r": os.O_RDONLY, "w": os.O_RDWR, "c": os.O_RDWR | os.O_CREAT, "n": os.O_RDWR | os.O_CREAT | os.O_TRUNC}
    os.close(os.open(file, flags[flag], mode))
    return Database(os.fsdecode(file), flag)


def install() -> None:
    sys.modules["dbm"] = sys.modules[__name__]
