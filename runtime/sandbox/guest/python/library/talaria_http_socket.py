"""What an HTTP client gets in place of a socket. Each request that it writes becomes a call to `http_request`."""

import base64
import errno
import io
import socket
from email.message import Message
from http.client import parse_headers
from typing import Any

from talaria.bridge import DENIAL_CODES, Call, ToolError


class HttpSocket:
    _head: tuple[str, Message] | None

    def __init__(self, scheme: str, host: str, port: int, timeout: object) -> None:
        self._origin = f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
        self.settimeout(timeout)
        self.close()

    def settimeout(self, timeout: object) -> None:
        self._timeout = min(max(timeout, 0.001), 2_000_000) if isinstance(timeout, (int, float)) else None

    def sendall(self, data: bytes) -> None:
        """Makes the call once a whole request is written, which is when clients expect a connection to fail."""
        self._written += data
        if self._head is None and b"\r\n\r\n" in self._written:
            written = io.BytesIO(self._written)
            self._head = written.readline().decode("latin-1"), parse_headers(written)
            del self._written[: written.tell()]

        if self._head and (body := _whole_body(self._head[1], self._written)) is not None:
            line, headers = self._head
            self.close()
            self._answer = self._exchange(line, headers, body)

    def makefile(self, _mode: str = "rb") -> io.BytesIO:
        return self._answer

    def close(self) -> None:
        self._written = bytearray()
        self._head = None
        self._answer = io.BytesIO()

    def _exchange(self, line: str, headers: Message, body: bytes) -> io.BytesIO:
        method, target, _version = line.split()
        request = {
            "url": self._origin + target if target.startswith("/") else target,
            "method": method,
            "headers": _joined(headers),
            **_content(body),
            "timeout": self._timeout,
            "follow_redirects": False,
            "raw": True,
        }
        try:
            answer = Call("http_request", {name: value for name, value in request.items() if value is not None}).wait()
        except ToolError as error:
            if error.code == "timeout":
                return TimedOutResponse(error.message)
            raise _as_os_error(error) from None
        return io.BytesIO(_encode_response(answer, method))


class TimedOutResponse(io.BytesIO):
    """Raises the timeout on the first read, which is where clients expect it."""

    def __init__(self, message: str) -> None:
        self._message = message

    def readline(self, _size: int | None = -1, /) -> bytes:
        raise TimeoutError(self._message)


def _joined(headers: Message) -> dict[str, str]:
    # Unfolded, as a line break in a header is refused.
    return {name: ", ".join(headers.get_all(name, [])).replace("\r\n", "") for name in headers}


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


def _content(body: bytes) -> dict[str, str]:
    """Sends the body as text if it is UTF-8, so that whoever approves the request can read it."""
    try:
        return {"body": body.decode()} if body else {}
    except UnicodeDecodeError:
        return {"body_base64": base64.b64encode(body).decode()}


def _encode_response(answer: dict[str, Any], method: str) -> bytes:
    body: bytes = base64.b64decode(answer["body"]) if answer["encoding"] == "base64" else answer["body"].encode()
    length = {} if method == "HEAD" else {"content-length": len(body)}
    headers = {**answer["headers"], **length, "connection": "close"}

    lines = [
        f"HTTP/1.1 {answer['status']} {answer['status_text']}",
        *(f"{name.title()}: {value}" for name, value in headers.items()),
        *(f"Set-Cookie: {cookie}" for cookie in answer.get("set_cookie", [])),
    ]
    return "\r\n".join([*lines, "", ""]).encode("latin-1", "replace") + body


def _as_os_error(error: ToolError) -> OSError:
    if error.code in DENIAL_CODES:
        return PermissionError(errno.EACCES, error.message)
    if error.code == "not_found":
        return socket.gaierror(socket.EAI_NONAME, error.message)
    return ConnectionError(error.message)
