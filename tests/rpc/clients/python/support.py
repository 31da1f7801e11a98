import atexit
import contextlib
import functools
import importlib.util
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path
from urllib.parse import urlsplit

from talaria import Talaria

ROOT = Path(__file__).resolve().parents[4]
WAIT_SECONDS = 60

PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d49444154789c63f8cfc0f01f00050001ff89993d1d0000000049454e44ae426082"
)
SHOW_PNG = f"display(bytes.fromhex('{PNG.hex()}'))"

_cleanup = contextlib.ExitStack()
atexit.register(_cleanup.close)


def folder():
    return Path(_cleanup.enter_context(tempfile.TemporaryDirectory()))


def new_home():
    home = folder()
    cache = os.environ.get("TALARIA_TEST_CACHE", str(ROOT / ".cache"))
    (home / "config.yaml").write_text(f"sandbox:\n  cache_dir: {json.dumps(cache)}\n")
    return home


@functools.cache
def shared():
    """The one private server that most tests use."""
    toolsets = ["file", "terminal", "clarify", "code_execution"]
    return _cleanup.enter_context(Talaria.start(home=new_home(), workspace=folder(), toolsets=toolsets))


def needs(module):
    return unittest.skipUnless(importlib.util.find_spec(module), f"{module} is not installed")


def eventually(condition):
    deadline = time.monotonic() + WAIT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.02)
    return value


class Case(unittest.TestCase):
    maxDiff = None

    @property
    def talaria(self):
        return shared()

    def result(self, code, tools=(), **options):
        return self.talaria.execute(code, tools, **options).raise_for_status().result

    def program(self, source, *arguments, **env):
        """Starts another Python process, whose `Talaria()` connects to the shared server."""
        env = {**os.environ, "TALARIA_URL": self.talaria.url, "TALARIA_TOKEN": self.talaria.token, **env}
        command = [sys.executable, "-u", "-c", source, *map(str, arguments)]
        process = subprocess.Popen(command, env=env, cwd=folder(), stdout=subprocess.PIPE, text=True)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process


class Relay:
    """Passes connections on to the shared server, notes each request, and can drop connections."""

    def __init__(self):
        self.requests = []
        self.traceparents = []
        self.connections = 0
        # The response to the first request that has each of these texts is lost.
        self.lose = []
        self._sockets = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._sockets.append(self._listener)
        self.drop_all()

    def drop_all(self):
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", urlsplit(shared().url).port))
                self.connections += 1
                self._sockets += [client, server]
                doomed = threading.Event()
                for pair in ((client, server, True), (server, client, False)):
                    pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._copy, args=(*pair, doomed), daemon=True).start()

    def _copy(self, source, target, is_request, doomed):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and (is_request or not doomed.is_set()):
                if is_request and data.startswith((b"GET /", b"POST /", b"PUT /", b"DELETE /")):
                    self.requests.append(line := data.split(b" HTTP/")[0].decode())
                    self.traceparents += re.findall(r"\r\ntraceparent: (\S+)", data.decode("latin-1"))
                    if text := next((text for text in self.lose if text in line), None):
                        self.lose.remove(text)
                        doomed.set()
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
