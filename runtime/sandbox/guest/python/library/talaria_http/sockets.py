"""What `http.client` and `urllib3`, and so `urllib.request` and `requests`, get in place of a socket."""

from __future__ import annotations

import io
import socket
from collections.abc import Callable
from typing import Any

from talaria_http.exchange import Request, send


class HttpSocket:
    """Makes the call once a whole request is written, which is when `urllib` expects a connection to fail."""

    def __init__(self, connection: Any, is_secure: bool) -> None:
        # Not at the top: that module imports `http.client`, which loads this one.
        from talaria_http.messages import RequestReader

        # The host connects directly, so a tunnel through a proxy becomes a request to its far end.
        is_tunnel = bool(connection._tunnel_host)
        address = (
            (connection._tunnel_host, connection._tunnel_port) if is_tunnel else (connection.host, connection.port)
        )
        self._reader = RequestReader("https" if is_secure else "http", *address)
        self._connection = connection
        self._timeout = connection.timeout
        self._answer = io.BytesIO()

    def settimeout(self, timeout: object) -> None:
        self._timeout = timeout

    def sendall(self, data: bytes) -> None:
        if request := self._reader.feed(data):
            self._answer = self._answer_to(request)

    def makefile(self, _mode: str = "rb") -> io.BytesIO:
        return self._answer

    def close(self) -> None:
        self._answer = io.BytesIO()

    def _answer_to(self, request: Request) -> io.BytesIO:
        try:
            return io.BytesIO(self._exchange(request))
        except socket.timeout as error:
            timed_out = error

        def fail() -> bytes:
            raise timed_out

        return LazyResponse(fail)

    def _exchange(self, request: Request) -> bytes:
        from talaria_http.messages import encode_response

        timeout = self._timeout if isinstance(self._timeout, (int, float)) else socket.getdefaulttimeout()
        return encode_response(send(request, timeout))


class Urllib3Socket(HttpSocket):
    """Makes the call at the first read, because urllib3 sets its read timeout only after it has written."""

    def _answer_to(self, request: Request) -> io.BytesIO:
        return LazyResponse(lambda: self._exchange(request))

    def _exchange(self, request: Request) -> bytes:
        from urllib3.exceptions import NewConnectionError  # type: ignore[import-not-found, unused-ignore]

        try:
            return super()._exchange(request)
        except (ConnectionRefusedError, socket.gaierror) as error:
            raise NewConnectionError(self._connection, f"Failed to establish a new connection: {error}") from error


class LazyResponse(io.BytesIO):
    """Gets its bytes, or raises, when the status line is read."""

    def __init__(self, fetch: Callable[[], bytes]) -> None:
        self._fetch: Callable[[], bytes] | None = fetch

    def readline(self, size: int | None = -1, /) -> bytes:
        if fetch := self._fetch:
            self._fetch = None
            super().__init__(fetch())
        return super().readline(size)


def patch_http_client(module: Any) -> None:
    _reroute(module, HttpSocket)


def patch_urllib3(module: Any) -> None:
    _reroute(module, Urllib3Socket)


def patch_requests(utils: Any) -> None:
    """requests would look for ~/.netrc, which holds credentials and so needs approval."""
    utils.NETRC_FILES = ()


def fill_urllib3_emscripten(module: Any) -> None:
    module.inject_into_urllib3 = lambda: None


def _reroute(module: Any, kind: type[HttpSocket]) -> None:
    # A Python that was built without OpenSSL has no such class.
    secure = getattr(module, "HTTPSConnection", None)

    def connect(connection: Any) -> None:
        connection.sock = kind(connection, is_secure=secure is not None and isinstance(connection, secure))
        # The host checks certificates. Without this, urllib3 would warn that nobody does.
        connection.is_verified = True

    for connection_class in filter(None, [module.HTTPConnection, secure]):
        connection_class.connect = connect
