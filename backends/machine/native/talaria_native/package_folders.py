"""Where the native engine has the packages that Talaria installs."""

from __future__ import annotations

import contextlib
import io
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from talaria import packages, wire
from talaria_native.host import host


class NativeSite:
    def describe(self) -> object:
        """`nativeInterpreter` in `target.ts` reads this."""
        major, minor, micro = sys.version_info[:3]
        machine = os.uname()
        return {
            "python": f"{major}.{minor}.{micro}",
            "abi": f"cp{major}{minor}{sys.abiflags}",
            "cache_tag": sys.implementation.cache_tag,
            "system": machine.sysname,
            "machine": machine.machine,
            "platform": _platform(),
        }

    def open(self, wheel: dict[str, Any]) -> str:
        """The host has no folder for another machine, or for a Python that it cannot run. Then we unpack the wheel."""
        from talaria_native import child_pythons

        child_pythons.install()
        # If the cache was deleted and made again, the command sandbox allows only the old one.
        with contextlib.suppress(KeyError, OSError), os.scandir(wheel["folder"]):
            return str(wheel["folder"])

        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        folder = os.path.join(cache, "talaria", "site-packages", str(sys.implementation.cache_tag), wheel["hash"])
        if not os.path.isdir(folder):
            _unpack(wheel["hash"], folder)
        return folder


class BeforeFolders:
    """The workspace is on `sys.path`, where a plain folder would hide a package that is not loaded yet."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if path is not None or name in packages.STDLIB or not os.path.isdir(name):
            return None

        spec = PathFinder.find_spec(name)
        return packages.find_instead_of_folder(name, name) if spec and not spec.origin else None


def install(job: dict[str, Any]) -> None:
    if sys.flags.no_site:
        import site

        site.setquit()
        site.sethelper()

    sys.meta_path.insert(sys.meta_path.index(PathFinder), BeforeFolders)
    packages.install(NativeSite())
    enter(job)


def enter(job: dict[str, Any]) -> None:
    """Called before each script."""
    if job.get("hasPackages"):
        packages.load_planned()


def _platform() -> tuple[str, int, int]:
    if sys.platform == "darwin":
        import platform

        return _with_version("macosx", platform.mac_ver()[0])

    try:
        return _with_version("manylinux", (os.confstr("CS_GNU_LIBC_VERSION") or "").split()[1])
    except (ValueError, OSError, IndexError):
        return ("musllinux", 1, 2) if sys.platform == "linux" else ("other", 0, 0)


def _with_version(kind: str, version: str) -> tuple[str, int, int]:
    major, minor = [*version.split("."), "0"][:2]
    return kind, int(major), int(minor)


def _unpack(wheel_hash: str, folder: str) -> None:
    wheel = io.BytesIO()
    while part := host.read_package(wire.encode({"wheel": wheel_hash, "start": wheel.tell()})):
        wheel.write(part)

    installer: dict[str, Any] = {"__name__": "wheel_installer"}
    exec(host.read_package(wire.encode({"installer": True})), installer)

    # The run's clock stands still from the request that says so until the next.
    host.read_package(wire.encode({"unpacking": True}))
    try:
        installer["install"](wheel, installer["Path"](folder))
    finally:
        host.read_package(wire.encode({"unpacking": False}))
