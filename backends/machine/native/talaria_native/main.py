"""Splits the interpreter in two: the script, and the relay between it and the host."""

import os
import sys

from talaria_native import script
from talaria_native.frames import Kind
from talaria_native.relay import Relay


def main(from_host: int, to_host: int) -> None:
    replies_in, replies_out = os.pipe()
    requests_in, requests_out = os.pipe()
    stdout_in, stdout_out = os.pipe()
    stderr_in, stderr_out = os.pipe()

    # What was printed at start-up is not the script's.
    sys.stdout.flush()

    if pid := os.fork():
        _close(replies_in, requests_out, stdout_out, stderr_out)
        Relay(pid, to_host, requests_in, {stdout_in: Kind.STDOUT, stderr_in: Kind.STDERR}).serve(from_host, replies_out)
        os._exit(0)

    os.dup2(stdout_out, 1)
    os.dup2(stderr_out, 2)
    _close(from_host, to_host, replies_out, requests_in, stdout_in, stdout_out, stderr_in, stderr_out)
    script.run(replies_in, requests_out)


def _close(*pipes: int) -> None:
    for pipe in pipes:
        os.close(pipe)
