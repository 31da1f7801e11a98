"""What the client of `aiohttp` gets in place of a connection."""

from __future__ import annotations

import asyncio
import importlib
import socket
import ssl
from typing import Any

from talaria_http.exchange import Request, send_async
from talaria_http.messages import RequestReader, encode_response


def patch(connector: Any) -> None:
    async def connect(self: Any, request: Any, _traces: object, timeout: Any) -> Any:
        protocol = self._factory()
        protocol.connection_made(HttpTransport(protocol, request, timeout.total or timeout.sock_read))
        return protocol

    connector.TCPConnector._create_connection = connect


class HttpTransport(asyncio.Transport):
    def __init__(self, protocol: Any, request: Any, timeout: float | None) -> None:
        super().__init__()
        self._protocol = protocol
        self._key = request.connection_key
        self._timeout = timeout
        self._reader = RequestReader(request.url.scheme, request.url.raw_host, request.url.port)
        self._loop = asyncio.get_running_loop()
        self._exchanging: asyncio.Task[None] | None = None
        self._is_closing = False

    def write(self, data: bytes | bytearray | memoryview) -> None:
        if request := self._reader.feed(data):
            self._exchanging = self._loop.create_task(self._exchange(request))

    def close(self) -> None:
        if self._is_closing or self._loop.is_closed():
            return

        self._is_closing = True
        if self._exchanging:
            self._exchanging.cancel()
        self._loop.call_soon(self._protocol.connection_lost, None)

    abort = close

    def is_closing(self) -> bool:
        return self._is_closing

    def get_write_buffer_size(self) -> int:
        return 0

    def pause_reading(self) -> None:
        """The response arrives in one piece, so there is nothing to hold back."""

    resume_reading = pause_reading

    async def _exchange(self, request: Request) -> None:
        try:
            self._protocol.data_received(encode_response(await send_async(request, self._timeout)))
        except OSError as error:
            self._protocol.set_exception(self._own_error(error))

    def _own_error(self, error: OSError) -> Any:
        aiohttp = importlib.import_module("aiohttp")

        if isinstance(error, socket.timeout):
            return aiohttp.ServerTimeoutError(str(error))
        if type(error) is ConnectionError:
            return aiohttp.ClientConnectionError(str(error))
        is_untrusted = isinstance(error, ssl.SSLError)
        return (aiohttp.ClientConnectorCertificateError if is_untrusted else aiohttp.ClientConnectorError)(
            self._key, error
        )
