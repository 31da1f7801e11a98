"""Keeps Home Assistant on loopback. Even with discovery off, it looks for its route to the internet."""

import sys

LOOPBACK = (None, "127.0.0.1", "::1", "localhost")


def refuse_other_hosts(event, args):
    if event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    else:
        return

    if host not in LOOPBACK:
        raise OSError(f"{host} is not loopback")


sys.addaudithook(refuse_other_hosts)
