"""Sends Python's HTTP clients through the `http_request` tool. The sandbox and the native engine both use this.

Each client is patched when a script imports it, by a module of `talaria_http`, so other scripts pay nothing.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# The function of `talaria_http` that is called with each of these modules, once it has run.
PATCHES = {
    "http.client": "sockets.patch_http_client",
    "urllib3.connection": "sockets.patch_urllib3",
    "requests.utils": "sockets.patch_requests",
    "httpx._transports.default": "httpx_transports.patch",
    "httpx2._transports.default": "httpx_transports.patch",
    "aiohttp.connector": "aiohttp_transport.patch",
}

# On Emscripten, clients import these to send by way of the browser. Each starts empty, and the function fills it.
SUBSTITUTES = {
    "urllib3.contrib.emscripten": "sockets.fill_urllib3_emscripten",
    "httpx._transports.jsfetch": "httpx_transports.fill_jsfetch",
    "httpx2_jsfetch": "httpx_transports.fill_jsfetch",
}


def install() -> None:
    sys.meta_path.insert(0, Finder)

    for name in PATCHES:
        if name in sys.modules:
            _apply(PATCHES[name], sys.modules[name])


class Finder:
    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name in SUBSTITUTES:
            return ModuleSpec(name, cls)  # type: ignore[arg-type]
        if name not in PATCHES or not (spec := PathFinder.find_spec(name, path)):
            return None

        spec.loader_state, spec.loader = spec.loader, cls  # type: ignore[assignment]
        return spec

    @staticmethod
    def create_module(_spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: Any) -> None:
        name, spec = module.__name__, module.__spec__
        if name in PATCHES:
            module.__loader__ = spec.loader = spec.loader_state
            spec.loader.exec_module(module)
        _apply(PATCHES.get(name) or SUBSTITUTES[name], module)


def _apply(patch: str, module: ModuleType) -> None:
    source, _, function = patch.partition(".")
    getattr(importlib.import_module(f"talaria_http.{source}"), function)(module)
