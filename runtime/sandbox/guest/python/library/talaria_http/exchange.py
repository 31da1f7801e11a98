"""One request and its response, as a call to `http_request`."""

from __future__ import annotations

import base64
import errno
import re
import socket
from collections.abc import Iterable
from typing import Any, NamedTuple

from talaria.bridge import DENIAL_CODES, ToolError, _call_tool, _call_tool_async

MIN_SECONDS, MAX_SECONDS = 0.001, 2_000_000


class Request(NamedTuple):
    method: str
    url: str
    headers: Iterable[tuple[str, str]]
    body: bytes


class Response(NamedTuple):
    status: int
    reason: str
    headers: list[tuple[str, str]]
    body: bytes


def send(request: Request, timeout: object) -> Response:
    """Raises the `OSError` that a socket would."""
    try:
        return _response(_call_tool("http_request", _arguments(request, timeout)), request)
    except ToolError as error:
        raise _as_os_error(error) from None


async def send_async(request: Request, timeout: object) -> Response:
    try:
        return _response(await _call_tool_async("http_request", _arguments(request, timeout)), request)
    except ToolError as error:
        raise _as_os_error(error) from None


def _arguments(request: Request, timeout: object) -> dict[str, object]:
    """A replay compares these with what the journal holds, so their order matters."""
    limit = {"timeout": min(max(timeout, MIN_SECONDS), MAX_SECONDS)} if isinstance(timeout, (int, float)) else {}
    return {
        "url": request.url,
        "method": request.method,
        "headers": _joined(request.headers),
        **_content(request.body),
        **limit,
        "follow_redirects": False,
        "raw": True,
    }


def _joined(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    names: dict[str, str] = {}
    values: dict[str, list[str]] = {}

    for name, value in headers:
        # The host uses no proxy, so a proxy's password would go to the site.
        if name.lower() != "proxy-authorization":
            values.setdefault(names.setdefault(name.lower(), name), []).append(value)
    # Unfolded, as a line break in a header is refused.
    return {name: ", ".join(each).replace("\r\n", "") for name, each in values.items()}


def _content(body: bytes) -> dict[str, str]:
    """Sends the body as text if it is UTF-8, so that whoever approves the request can read it."""
    try:
        return {"body": body.decode()} if body else {}
    except UnicodeDecodeError:
        return {"body_base64": base64.b64encode(body).decode()}


def _response(answer: dict[str, Any], request: Request) -> Response:
    body: bytes = base64.b64decode(answer["body"]) if answer["encoding"] == "base64" else answer["body"].encode()
    length = {} if request.method == "HEAD" else {"content-length": str(len(body))}

    headers = [*{**answer["headers"], **length, "connection": "close"}.items()]
    headers += [("set-cookie", cookie) for cookie in answer.get("set_cookie", [])]
    return Response(answer["status"], answer["status_text"], [(name.title(), value) for name, value in headers], body)


def _as_os_error(error: ToolError) -> OSError:
    if error.code in DENIAL_CODES:
        return PermissionError(errno.EACCES, error.message)
    if error.code == "not_found":
        return socket.gaierror(socket.EAI_NONAME, error.message)
    if error.code == "timeout":
        # Before Python 3.10, this is not `TimeoutError`.
        return socket.timeout(error.message)

    # The host passes on the words of its own network library.
    cause = error.message.partition(" failed: ")[2]
    if "ECONNREFUSED" in cause:
        return ConnectionRefusedError(errno.ECONNREFUSED, error.message)
    if re.search("certificate", cause, re.IGNORECASE):
        import ssl

        return ssl.SSLCertVerificationError(1, error.message)
    return ConnectionError(error.message)
