"""Splits the interpreter in two: the script, and the relay between it and the host. Each imports only its own part."""

import os
import sys

from talaria_native import seccomp
from talaria_native.frames import Kind


def main(from_host: int, to_host: int) -> None:
    replies_in, replies_out = os.pipe()
    requests_in, requests_out = os.pipe()
    stdout_in, stdout_out = os.pipe()
    stderr_in, stderr_out = os.pipe()

    # What was printed at start-up is not the script's.
    sys.stdout.flush()
    listener = seccomp.install()

    if pid := os.fork():
        # The filter applies to this process too, and nothing would answer for it.
        sys.dont_write_bytecode = True
        from talaria_native.relay import Relay

        _close(replies_in, requests_out, stdout_out, stderr_out)
        relay = Relay(pid, to_host, requests_in, {stdout_in: Kind.STDOUT, stderr_in: Kind.STDERR})
        relay.serve(from_host, replies_out, listener)
        os._exit(0)

    os.dup2(stdout_out, 1)
    os.dup2(stderr_out, 2)
    _close(from_host, to_host, replies_out, requests_in, stdout_in, stdout_out, stderr_in, stderr_out)
    if listener is not None:
        os.close(listener)

    # The modules that are shared with the sandbox import it by this name.
    from talaria_native import host

    sys.modules["talaria.host"] = host
    from talaria_native import script

    script.run(replies_in, requests_out, is_intercepted=listener is not None)


def _close(*pipes: int) -> None:
    for pipe in pipes:
        os.close(pipe)
