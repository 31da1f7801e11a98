"""Converts IPv6 addresses between text and bytes. This CPython is built without IPv6, though that needs no socket."""

import socket
from _socket import inet_ntop as ipv4_ntop
from _socket import inet_pton as ipv4_pton
from collections.abc import Buffer

from talaria.builtin import like_builtin


def install() -> None:
    vars(socket).update(inet_pton=like_builtin(inet_pton), inet_ntop=like_builtin(inet_ntop))


def inet_pton(family: int, text: str, /) -> bytes:
    """Converts an IP address from text to bytes."""
    if family != socket.AF_INET6:
        return ipv4_pton(family, text)

    import ipaddress

    try:
        # A zone is not allowed, and neither is anything but text.
        return ipaddress.IPv6Address(str.replace(text, "%", "?")).packed
    except ValueError:
        raise OSError("illegal IP address string passed to inet_pton") from None


def inet_ntop(family: int, packed: Buffer, /) -> str:
    """Converts an IP address from bytes to text."""
    if family != socket.AF_INET6:
        return ipv4_ntop(family, packed)

    import ipaddress

    if memoryview(packed).nbytes != 16:
        raise ValueError("invalid length of packed IP address string")
    return str(ipaddress.IPv6Address(bytes(packed)))
