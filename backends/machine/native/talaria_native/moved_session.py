"""Takes in the variables of a session that began in the sandbox, as `talaria_session_export.py` wrote them."""

from __future__ import annotations

import contextlib
import importlib
import os
import pickle
import random
import sys
from typing import Any

import talaria_session_objects
from talaria import wire

MAX_NAMED = 20


def restore(manifest_json: str, data: bytes) -> tuple[int, dict[str, str]]:
    """Returns how many scripts the session has run, and why each variable that is missing was lost."""
    manifest = wire.decode(manifest_json)
    lost: dict[str, str] = manifest["lost"]

    talaria_session_objects.set_sources(manifest["sources"])
    _restore_process(manifest)

    def load(start: int, end: int) -> Any:
        return pickle.loads(memoryview(data)[start:end])

    variables: dict[str, object] = {}
    is_copied = False
    try:
        variables = load(*manifest["together"])
    except (Exception, SystemExit):
        # Each is there a second time, by itself, so that one which cannot be read does not take the others with it.
        for name, extent in manifest["apart"].items():
            try:
                variables[name] = load(*extent)
            except (Exception, SystemExit) as error:
                lost[name] = f"this Python could not read it ({type(error).__name__}: {error})"
        is_copied = len(variables) > 1

    talaria_session_objects.finish()
    vars(sys.modules["__main__"]).update(variables)
    if lost or is_copied:
        print(_notice(lost, is_copied), file=sys.stderr)
    return manifest["runs"], lost


def _restore_process(manifest: dict[str, Any]) -> None:
    try:
        os.chdir(manifest["folder"])
    except OSError as error:
        print(f"[The session is now in the workspace, as its folder could not be entered: {error}]", file=sys.stderr)

    sys.path[:0] = manifest["path"]
    for name, value in manifest["environment"].items():
        os.environ[name] = value.replace(manifest["placeholder_path"], os.environ.get("PATH", ""))

    version, words, gauss = manifest["random"]
    random.setstate((version, tuple(words), gauss))

    # After `import xml.dom`, the variable is `xml`, and importing that does not bring `dom`.
    for name in manifest["submodules"]:
        with contextlib.suppress(Exception):
            importlib.import_module(name)


def _notice(lost: dict[str, str], is_copied: bool) -> str:
    named = [f"{name} ({reason})" for name, reason in list(lost.items())[:MAX_NAMED]] + list(lost)[MAX_NAMED:]
    sentences = [
        "The session moved to the native engine.",
        f"These variables could not be carried over: {', '.join(named)}." if lost else "",
        "Variables that shared an object now each have a copy of it." if is_copied else "",
    ]
    return f"[{' '.join(filter(None, sentences))}]"
