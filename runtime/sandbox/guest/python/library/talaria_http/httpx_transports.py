"""The transports of `httpx`, and of its fork `httpx2`. They use neither httpcore, anyio nor ssl."""

from __future__ import annotations

import contextlib
import importlib
import re
import socket
import sys
from collections.abc import Iterator
from typing import Any

from talaria_http.exchange import Request, Response, send, send_async


def patch(module: Any) -> None:
    module.HTTPTransport, module.AsyncHTTPTransport = _transports(module)


def fill_jsfetch(module: Any) -> None:
    module.JavascriptFetchTransport, module.AsyncJavascriptFetchTransport = _transports(module)


def _transports(module: Any) -> tuple[type, type]:
    package = re.split("[._]", module.__name__)[0]
    base: Any = importlib.import_module(f"{package}._transports.base")
    httpx = sys.modules[package]

    class HTTPTransport(_IgnoresOptions, base.BaseTransport):  # type: ignore[misc]
        def handle_request(self, request: Any) -> Any:
            with _own_errors(httpx):
                sent = _request(httpx, request, b"".join(request.stream))
                return _response(httpx, send(sent, _timeout(request)))

    class AsyncHTTPTransport(_IgnoresOptions, base.AsyncBaseTransport):  # type: ignore[misc]
        async def handle_async_request(self, request: Any) -> Any:
            with _own_errors(httpx):
                sent = _request(httpx, request, b"".join([part async for part in request.stream]))
                return _response(httpx, await send_async(sent, _timeout(request)))

    return HTTPTransport, AsyncHTTPTransport


class _IgnoresOptions:
    """The host makes the connections, so options for pools, proxies and TLS have no effect."""

    def __init__(self, *_args: object, uds: str | None = None, **_options: object) -> None:
        if uds is not None:
            raise ValueError("http_request cannot reach a Unix socket. Run curl --unix-socket with subprocess.")


def _request(httpx: Any, request: Any, body: bytes) -> Request:
    url = request.url
    if not url.scheme:
        raise httpx.UnsupportedProtocol("Request URL is missing an 'http://' or 'https://' protocol.")
    if url.scheme not in ("http", "https"):
        raise httpx.UnsupportedProtocol(f"Request URL has an unsupported protocol '{url.scheme}://'.")

    headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in request.headers.raw]
    return Request(request.method, f"{url.scheme}://{(url.netloc + url.raw_path).decode()}", headers, body)


def _timeout(request: Any) -> object:
    return request.extensions.get("timeout", {}).get("read")


def _response(httpx: Any, response: Response) -> Any:
    return httpx.Response(
        response.status,
        headers=[(name.encode(), value.encode("latin-1", "replace")) for name, value in response.headers],
        stream=httpx.ByteStream(response.body),
        extensions={"http_version": b"HTTP/1.1", "reason_phrase": response.reason.encode("latin-1", "replace")},
    )


@contextlib.contextmanager
def _own_errors(httpx: Any) -> Iterator[None]:
    try:
        yield
    except socket.timeout as error:
        raise httpx.ReadTimeout(str(error)) from error
    except OSError as error:
        # Any other kind means that nothing was sent, so that a caller may safely try again.
        raise (httpx.ReadError if type(error) is ConnectionError else httpx.ConnectError)(str(error)) from error
