"""HTTP/1.1 as bytes, for the clients that write to a socket and read from it."""

from __future__ import annotations

import io
from email.message import Message
from http.client import parse_headers

from talaria_http.exchange import Request, Response


class RequestReader:
    def __init__(self, scheme: str, host: str, port: int) -> None:
        host = host.strip("[]")
        self._origin = f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
        self._written = bytearray()
        self._head: tuple[str, Message] | None = None

    def feed(self, data: bytes | bytearray | memoryview) -> Request | None:
        """Returns the request once all of it has been written."""
        self._written += data
        if self._head is None and b"\r\n\r\n" in self._written:
            written = io.BytesIO(self._written)
            self._head = written.readline().decode("latin-1"), parse_headers(written)
            del self._written[: written.tell()]

        if self._head is None or (body := _whole_body(self._head[1], self._written)) is None:
            return None

        line, headers = self._head
        self._written, self._head = bytearray(), None
        method, target, _version = line.split()
        return Request(method, self._origin + target if target.startswith("/") else target, headers.items(), body)


def _whole_body(headers: Message, written: bytearray) -> bytes | None:
    if headers.get("transfer-encoding") != "chunked":
        return bytes(written) if len(written) >= int(headers.get("content-length", 0)) else None
    if not written.endswith(b"0\r\n\r\n"):
        return None

    stream = io.BytesIO(written)
    chunks: list[bytes] = []
    while line := stream.readline():
        if (size := int(line, 16)) == 0:
            return b"".join(chunks)
        chunks.append(stream.read(size + 2)[:-2])
    return None


def encode_response(response: Response) -> bytes:
    lines = [f"HTTP/1.1 {response.status} {response.reason}", *(f"{name}: {value}" for name, value in response.headers)]
    return "\r\n".join([*lines, "", ""]).encode("latin-1", "replace") + response.body
