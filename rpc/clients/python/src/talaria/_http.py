"""Requests to the server, over kept connections, and retries of those that can be repeated."""

import asyncio
import contextlib
import ipaddress
import socket
import time
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import httpx

from ._errors import ApiError, ServerUnavailable, TalariaError
from ._json import dumps, loads
from ._loopback import LoopbackPool
from ._private_server import PrivateServer

T = TypeVar("T")

CONNECT_SECONDS = 10
LONG_REQUEST_SECONDS = 1
# The server may refuse a larger body before it has all been sent, which httpx handles and `LoopbackPool` does not.
MAX_LOOPBACK_BYTES = 2**20

# A request can wait for hours, and only TCP's probes notice a connection that a firewall or a crash has cut.
KEEP_ALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}

# What a proxy answers while the server restarts, and what the server answers while it stops.
GONE = (502, 503, 504)


class Disconnected(ServerUnavailable):
    """One request failed for want of a server. It may have had its effect, unless `was_sent` is false."""

    was_sent = True


class Http:
    def __init__(self, url: str, token: str, reconnect_timeout: float) -> None:
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ValueError(f"{url!r} is not the URL of a server, such as http://127.0.0.1:8642.")

        self._url = url.rstrip("/")
        self.token = token
        self.reconnect_timeout = reconnect_timeout
        self.server: PrivateServer | None = None
        self.has_connected = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._headers = {"authorization": f"Bearer {token}"}

        is_loopback = _is_loopback(address.hostname)
        self._loopback = LoopbackPool() if is_loopback and self._url == f"http://{address.netloc}" else None
        self._client = httpx.AsyncClient(
            headers=self._headers,
            # A request waits for as long as its run does, and each run needs a connection.
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=32),
            trust_env=not is_loopback,
        )

    @property
    def url(self) -> str:
        return self.server.url if self.server else self._url

    async def close(self) -> None:
        if self._loopback:
            self._loopback.close()
        await self._client.aclose()
        if self.server:
            await self.server.stop()

    @contextlib.asynccontextmanager
    async def stream(
        self,
        method: str,
        path: str,
        content: bytes | AsyncIterable[bytes] | None = None,
        headers: Mapping[str, str] | None = None,
        read_timeout: float | None = None,
    ) -> AsyncIterator[httpx.Response]:
        timeout = httpx.Timeout(None, connect=CONNECT_SECONDS, read=read_timeout)
        async with (
            self._attempt() as url,
            self._client.stream(
                method, url + path, content=content, headers=headers, timeout=timeout, extensions={"trace": _keep_alive}
            ) as response,
        ):
            self.has_connected = True
            if response.status_code >= 300:
                raise _error_of(response.status_code, await response.aread(), response.headers.get("retry-after"))
            yield response

    async def send(
        self, method: str, path: str, body: str | None = None, headers: Mapping[str, str] | None = None
    ) -> Any:
        """Makes one attempt. `body` is JSON text."""
        headers = {**self._headers, **(headers or {})}
        if body is not None:
            headers["content-type"] = "application/json"

        content = await self._exchange(method, path, (body or "").encode(), headers)
        try:
            return loads(content) if content else None
        except ValueError:
            raise TalariaError(f"{self.url} did not answer with JSON. Is it a Talaria server?") from None

    async def request(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> Any:
        """Makes a request that is safe to repeat, until the server answers."""
        text = None if body is None else dumps(body)
        return await self.retrying(lambda: self.send(method, path, text, headers))

    async def delete(self, path: str) -> None:
        try:
            await self.send("DELETE", path)
        except (Disconnected, Busy):
            try:
                await self.request("DELETE", path)
            except ApiError as error:
                # A repeat finds nothing if the first attempt got through.
                if error.status != 404:
                    raise

    async def retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        retries = Retries(self)
        while True:
            try:
                return await attempt()
            except (Disconnected, ApiError) as error:
                await retries.pause_or_raise(error)

    async def _exchange(self, method: str, path: str, body: bytes, headers: Mapping[str, str]) -> bytes:
        if not self._loopback or len(body) > MAX_LOOPBACK_BYTES:
            async with self.stream(method, path, body, headers) as response:
                return await response.aread()

        async with self._attempt() as url:
            status, retry_after, content = await self._loopback.request(url, method, path, headers, body)
        self.has_connected = True
        if status >= 300:
            raise _error_of(status, content, retry_after)
        return content

    @contextlib.asynccontextmanager
    async def _attempt(self) -> AsyncIterator[str]:
        """Gives the URL of a server that should be running, and turns a failed connection into `Disconnected`."""
        if self._client.is_closed:
            raise TalariaError("The client was closed.")
        self._loop = self._loop or asyncio.get_running_loop()
        if self._loop is not asyncio.get_running_loop():
            raise TalariaError("An AsyncTalaria works in only one event loop. Make one in each, or use Talaria.")
        if self.server:
            await self.server.ensure_running()

        try:
            yield self.url
        except httpx.LocalProtocolError:
            # Its message would quote the token.
            raise TalariaError("The token or the traceparent has a character that HTTP does not allow.") from None
        except httpx.TransportError as error:
            lost = Disconnected(f"The connection to {self.url} failed: {str(error) or type(error).__name__}")
            lost.was_sent = not isinstance(error, (httpx.ConnectError, httpx.ConnectTimeout))
            raise lost from error


class Busy(ApiError):
    """The server asks for the request again later."""


class Retries:
    """Spaces out the attempts at one request, and gives up after the reconnect timeout."""

    def __init__(self, http: Http) -> None:
        self._http = http
        self._woke = 0.0
        self.reset()

    def reset(self) -> None:
        self._since: float | None = None
        self._delay = 0.02

    async def pause_or_raise(self, error: Disconnected | ApiError) -> None:
        if not isinstance(error, (Disconnected, Busy)):
            raise error
        if isinstance(error, Disconnected) and not error.was_sent and not self._http.has_connected:
            # A server that has never answered is more likely a wrong URL than a restart.
            raise ServerUnavailable(f"{error}. Check the URL, or start the server with `talaria serve`.") from error

        # If the server is there, a request that lasted was cut off by something like a proxy's time limit.
        if self._since and time.monotonic() - self._woke > LONG_REQUEST_SECONDS and await self._is_server_up():
            self.reset()
        self._since = self._since or time.monotonic()

        if time.monotonic() - self._since >= (limit := self._http.reconnect_timeout):
            if isinstance(error, Busy):
                raise ApiError(error.status, error.code, error.message) from None
            raise ServerUnavailable(f"The server did not come back within {limit:g} s. {error}") from error

        await asyncio.sleep(1 if isinstance(error, Busy) else self._delay)
        self._delay, self._woke = min(self._delay * 2, 1), time.monotonic()

    async def _is_server_up(self) -> bool:
        with contextlib.suppress(TalariaError, asyncio.TimeoutError):
            await asyncio.wait_for(self._http.send("GET", "/healthz"), CONNECT_SECONDS)
            return True
        return False


def segment(name: str) -> str:
    """Quotes one part of a path. A dot segment would be resolved, and send the request to another route."""
    if name in ("", ".", ".."):
        raise ValueError(f"{name!r} cannot be an id or a part of a path.")
    return quote(name, safe="")


async def _keep_alive(event: str, info: Mapping[str, Any]) -> None:
    """A `trace` hook, because a transport with `socket_options` would make httpx ignore the proxy variables."""
    if event.endswith(".connect_tcp.complete"):
        connection = info["return_value"].get_extra_info("socket")
        with contextlib.suppress(OSError):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name in KEEP_ALIVE.keys() & vars(socket).keys():
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), KEEP_ALIVE[name])


def _error_of(status: int, content: bytes, retry_after: str | None) -> TalariaError:
    try:
        error = loads(content)["error"]
        code, message = error["code"], error["message"]
    except (ValueError, KeyError, TypeError):
        code, message = "failed", content[:500].decode(errors="replace").strip() or "The response has no body."

    if status in GONE:
        return Disconnected(f"{message} (HTTP {status})")
    return (Busy if retry_after and status in (429, 507) else ApiError)(status, code, message)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
