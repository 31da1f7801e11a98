"""Plain HTTP to a server on this machine, where a request by httpx would cost more than the server's work on it.

It uses h11, the parser that httpx uses, and raises the errors of httpx.
"""

import asyncio
import time
from collections.abc import Mapping
from typing import NamedTuple, cast
from urllib.parse import urlsplit

import h11
import httpx

IDLE_SECONDS = 5
MAX_IDLE = 32


class Response(NamedTuple):
    status: int
    retry_after: str | None
    content: bytes


class LoopbackPool:
    def __init__(self) -> None:
        self._idle: list[_Connection] = []
        self._busy: set[_Connection] = set()
        self._is_closed = False

    async def request(self, origin: str, method: str, path: str, headers: Mapping[str, str], body: bytes) -> Response:
        connection = self._take_idle(origin) or await self._connect(origin)
        self._busy.add(connection)
        try:
            return await connection.request(method, path, headers, body)
        finally:
            self._busy.remove(connection)
            if connection.is_reusable and len(self._idle) < MAX_IDLE:
                self._idle.append(connection)
            else:
                connection.close()

    def close(self) -> None:
        """Also fails the requests that are under way."""
        self._is_closed = True
        for connection in (*self._idle, *self._busy):
            connection.close()

    def _take_idle(self, origin: str) -> "_Connection | None":
        while self._idle:
            connection = self._idle.pop()
            # A private server that was started again has another port.
            if connection.origin == origin and connection.is_reusable:
                return connection
            connection.close()
        return None

    async def _connect(self, origin: str) -> "_Connection":
        address, connection = urlsplit(origin), _Connection(origin)
        try:
            loop = asyncio.get_running_loop()
            await loop.create_connection(lambda: connection, str(address.hostname), address.port or 80)
        except OSError as error:
            raise httpx.ConnectError(str(error)) from error

        if self._is_closed:
            connection.close()
        return connection


class _Connection(asyncio.Protocol):
    def __init__(self, origin: str) -> None:
        self.origin = origin
        self._parser = h11.Connection(h11.CLIENT)
        self._has_input = asyncio.Event()
        self._expires_at = 0.0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._parser.receive_data(data)
        self._has_input.set()

    def connection_lost(self, _: Exception | None) -> None:
        self.data_received(b"")

    @property
    def is_reusable(self) -> bool:
        is_idle = self._parser.our_state is h11.IDLE and not self._parser.trailing_data[0]
        return is_idle and not self._transport.is_closing() and time.monotonic() < self._expires_at

    def close(self) -> None:
        self._transport.abort()

    async def request(self, method: str, path: str, headers: Mapping[str, str], body: bytes) -> Response:
        parser = self._parser
        fields = [("host", urlsplit(self.origin).netloc), ("content-length", str(len(body))), *headers.items()]
        try:
            head = parser.send(h11.Request(method=method, target=path, headers=fields))
            self._transport.write(head + parser.send(h11.Data(body)) + parser.send(h11.EndOfMessage()))
            response = await self._read_response()
        except h11.LocalProtocolError as error:
            raise httpx.LocalProtocolError(str(error)) from error
        except h11.RemoteProtocolError as error:
            raise httpx.RemoteProtocolError("The response is missing, cut short or not HTTP.") from error

        if parser.our_state is parser.their_state is h11.DONE:
            parser.start_next_cycle()
            self._expires_at = time.monotonic() + IDLE_SECONDS
        return response

    async def _read_response(self) -> Response:
        status, retry_after, chunks = 0, b"", []
        while not isinstance(event := self._parser.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                self._has_input.clear()
                await self._has_input.wait()
            elif isinstance(event, h11.Response):
                status, retry_after = event.status_code, dict(event.headers).get(b"retry-after", b"")
            elif isinstance(event, h11.Data):
                chunks.append(event.data)
            elif not isinstance(event, h11.InformationalResponse):
                raise h11.RemoteProtocolError(f"Unexpected {event}")
        return Response(status, retry_after.decode("latin-1") or None, b"".join(chunks))
