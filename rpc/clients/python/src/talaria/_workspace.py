"""A folder on the server, whose files move as streams."""

import contextlib
import functools
import os
import uuid
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from pathlib import Path, PurePath
from typing import IO

from ._errors import TalariaError
from ._http import Http, segment
from ._json import loads
from ._records import FileInfo, read_record, read_time
from ._threads import in_thread

CHUNK_BYTES = 2**20
# The most that the server lists.
MAX_LISTED = 100_000

LocalPath = str | os.PathLike[str]
RemotePath = str | PurePath


class AsyncWorkspace:
    """Pass it to a run as `workspace=`."""

    def __init__(self, http: Http, id: str) -> None:
        self._http = http
        self._path = f"/v1/workspaces/{segment(id)}"
        self.id = id

    async def files(self, *, allow_partial: bool = False) -> list[FileInfo]:
        """Lists the files. If there are more than the server lists, that is an error, unless `allow_partial`."""
        listing = await self._http.request("GET", f"{self._path}/files?limit={MAX_LISTED}")
        if listing["truncated"] and not allow_partial:
            count = len(listing["files"])
            raise TalariaError(
                f"The workspace has over {count} files. Use allow_partial=True, or list them in a script."
            )
        return [read_record(FileInfo, each, modified_at=read_time(each["modified_at"])) for each in listing["files"]]

    async def write(self, path: RemotePath, content: str | bytes) -> int:
        """Stores text or bytes as a file, and returns its size."""
        data = content.encode() if isinstance(content, str) else bytes(memoryview(content))
        return await self._http.retrying(lambda: self._put(path, data))

    async def upload(
        self, path: RemotePath, source: LocalPath | IO[bytes] | Iterable[bytes] | AsyncIterable[bytes]
    ) -> int:
        """Streams a local file, an open file or chunks to `path`, and returns the size."""
        if isinstance(source, (bytes, bytearray, memoryview)):
            return await self.write(path, bytes(source))
        if isinstance(source, (str, os.PathLike)):
            put = functools.partial(self._put_file, path, source)
            # A named pipe can be read only once.
            return await (self._http.retrying(put) if os.path.isfile(source) else put())
        return await self._put(path, source if isinstance(source, AsyncIterable) else _chunks_of(source))

    async def read(self, path: RemotePath) -> bytes:
        async def attempt() -> bytes:
            async with self._http.stream("GET", self._file(path)) as response:
                return await response.aread()

        return await self._http.retrying(attempt)

    async def download(self, path: RemotePath, target: LocalPath | IO[bytes]) -> int:
        """Streams a file to a local path or an open file, and returns its size. A path gets all of it or nothing."""
        if not isinstance(target, (str, os.PathLike)):
            size = 0
            async with self._http.stream("GET", self._file(path)) as response:
                async for chunk in response.aiter_bytes(CHUNK_BYTES):
                    await in_thread(lambda: target.write(chunk), prefer_caller=True)  # noqa: B023
                    size += len(chunk)
            return size

        partial = Path(target).with_name(f".{uuid.uuid4().hex}.part")
        try:
            size = await self._http.retrying(lambda: self._get_file(path, partial))
            partial.replace(target)
            return size
        finally:
            with contextlib.suppress(FileNotFoundError):
                partial.unlink()

    async def remove(self, path: RemotePath) -> None:
        """Removes one file."""
        await self._http.delete(self._file(path))

    async def delete(self) -> None:
        """Deletes the workspace with all its files."""
        await self._http.delete(self._path)

    async def _get_file(self, path: RemotePath, target: Path) -> int:
        with target.open("wb") as file:
            return await self.download(path, file)

    async def _put_file(self, path: RemotePath, source: LocalPath) -> int:
        with open(source, "rb") as file:
            return await self._put(path, _chunks_of(file))

    async def _put(self, path: RemotePath, content: bytes | AsyncIterable[bytes]) -> int:
        headers = {"content-type": "application/octet-stream"}
        async with self._http.stream("PUT", self._file(path), content, headers) as response:
            return int(loads(await response.aread())["size"])

    def _file(self, path: RemotePath) -> str:
        text = path.as_posix() if isinstance(path, PurePath) else path
        names = [name for name in text.split("/") if name != "."] or [text]
        return f"{self._path}/files/{'/'.join(map(segment, names))}"


async def _chunks_of(source: IO[bytes] | Iterable[bytes]) -> AsyncIterator[bytes]:
    read = getattr(source, "read", None)
    chunks = iter(lambda: read(CHUNK_BYTES) or None, None) if read else iter(source)

    while (chunk := await in_thread(lambda: next(chunks, None), prefer_caller=True)) is not None:
        if isinstance(chunk, str):
            raise TypeError("upload() takes bytes. Open the file with mode 'rb'.")
        yield chunk
