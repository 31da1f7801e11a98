"""Sends `http.client`, and so `urllib.request`, `urllib3` and `requests`, through the `http_request` tool."""

import importlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from talaria.command_line import STARTING_ENVIRONMENT

# urllib3 imports this on Emscripten, to send by way of the browser.
URLLIB3_FOR_BROWSERS = "urllib3.contrib.emscripten"


def install() -> None:
    sys.meta_path.insert(0, Finder)


class Finder:
    """Patches a client when a script imports it, because having clients in the snapshot would slow every rewind."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name == URLLIB3_FOR_BROWSERS:
            return ModuleSpec(name, cls)  # type: ignore[arg-type]
        if name != "http.client" or not (spec := PathFinder.find_spec(name, path)):
            return None
        return ModuleSpec(name, cls, origin=spec.origin, loader_state=spec.loader)  # type: ignore[arg-type]

    @staticmethod
    def create_module(_spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: Any) -> None:
        if module.__name__ == URLLIB3_FOR_BROWSERS:
            module.inject_into_urllib3 = lambda: _reroute(importlib.import_module("urllib3.connection"))
            return

        # requests would look for ~/.netrc, which holds credentials and so needs approval.
        if "NETRC" not in os.environ:
            os.environ["NETRC"] = STARTING_ENVIRONMENT["NETRC"] = os.devnull

        module.__file__ = module.__spec__.origin
        module.__loader__ = module.__spec__.loader = module.__spec__.loader_state
        module.__loader__.exec_module(module)
        _reroute(module)


def _reroute(module: ModuleType) -> None:
    def connect(connection: Any) -> None:
        from talaria_http_socket import HttpSocket

        scheme = "https" if isinstance(connection, module.HTTPSConnection) else "http"
        connection.sock = HttpSocket(scheme, connection.host, connection.port, connection.timeout)
        # The host checks certificates. Without this, urllib3 would warn that nobody does.
        connection.is_verified = True

    module.HTTPConnection.connect = module.HTTPSConnection.connect = connect
