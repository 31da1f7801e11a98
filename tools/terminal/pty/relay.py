"""Runs its arguments on a new terminal, where there is no `script` program to do so."""

import os
import pty
import select
import signal
import sys
import threading


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def type_input(terminal: int) -> None:
    try:
        for data in iter(lambda: os.read(0, 4096), b""):
            write_all(terminal, data)
        write_all(terminal, b"\x04")
    except OSError:
        pass  # A command need not read its input.


def show_output(terminal: int, child: int) -> None:
    """Returns once the child has ended, even if a job of its own still holds the terminal."""
    has_ended = False

    while True:
        if select.select([terminal], [], [], 0.05)[0]:
            try:
                data = os.read(terminal, 65536)
            except OSError:
                return
            if not data:
                return
            write_all(1, data)
        elif has_ended:
            return
        else:
            has_ended = os.waitpid(child, os.WNOHANG)[0] != 0


def main() -> None:
    # Python ignores these, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)

    child, terminal = pty.fork()
    if child == 0:
        os.execv(sys.argv[1], sys.argv[1:])

    # The command may still print after SIGTERM.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)

    threading.Thread(target=type_input, args=(terminal,), daemon=True).start()
    show_output(terminal, child)


main()
