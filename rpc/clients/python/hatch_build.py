"""Adds Talaria's own source to the package, so that `Talaria.start()` needs no checkout."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SERVER = ["LICENSE", "backends", "cli", "deno.json", "deno.lock", "mod.ts", "rpc", "runtime", "tools"]


class ServerSource(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        client = Path(self.root).resolve()
        # An editable install runs the checkout itself, and an sdist has the source already.
        if version == "editable" or (client / "src/talaria/_source").is_dir():
            return

        checkout = client.parent.parent.parent
        if not (checkout / "deno.lock").is_file():
            raise RuntimeError("This folder needs the rest of Talaria's repository. Install it from a whole clone.")

        target = "talaria/_source" if self.target_name == "wheel" else "src/talaria/_source"
        for name in SERVER:
            for file in files_in(checkout / name, client):
                build_data["force_include"][str(file)] = f"{target}/{file.relative_to(checkout).as_posix()}"


def files_in(path: Path, excluded: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif path != excluded and path.name not in ("__pycache__", "node_modules") and not path.name.startswith("."):
        for child in sorted(path.iterdir()):
            yield from files_in(child, excluded)
