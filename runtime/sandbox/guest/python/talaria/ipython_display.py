"""What a script gets as `IPython.display` where IPython is not installed."""

from __future__ import annotations

import json
import os
from typing import Any

from talaria.display_hooks import display

__all__ = ["HTML", "JSON", "SVG", "Image", "Latex", "Markdown", "Math", "clear_output", "display"]


class DisplayObject:
    """Its attributes are the fields of a `display` frame. Options such as `width` are ignored."""

    MIME_TYPE: str | None = None

    def __init__(self, data: Any = None, url: str | None = None, filename: Any = None, **_options: Any) -> None:
        if isinstance(data, str) and self.MIME_TYPE in (None, "image/svg+xml") and data.startswith("http"):
            url = data
        if url is not None:
            raise ValueError("A URL cannot be displayed. Download it, and pass its content.")
        if isinstance(data, os.PathLike) or (isinstance(data, str) and self._is_path(data)):
            filename = data
        if filename is not None:
            with open(filename, "rb") as file:
                data = file.read()

        self.mime_type = self.MIME_TYPE
        self.name = None if filename is None else os.fsdecode(filename)
        if isinstance(data, (bytes, bytearray, memoryview)):
            self.data = bytes(data)
        else:
            self.text = data if isinstance(data, str) else json.dumps(data, indent=2)

    def __repr__(self) -> str:
        return f"<IPython.core.display.{type(self).__name__} object>"

    def _is_path(self, text: str) -> bool:
        return text.endswith((".svg", ".html", ".htm", ".md", ".json", ".tex")) and os.path.isfile(text)


class Image(DisplayObject):
    def _is_path(self, text: str) -> bool:
        return True


class SVG(DisplayObject):
    MIME_TYPE = "image/svg+xml"


class HTML(DisplayObject):
    MIME_TYPE = "text/html"


class Markdown(DisplayObject):
    MIME_TYPE = "text/markdown"


class JSON(DisplayObject):
    MIME_TYPE = "application/json"


class Latex(DisplayObject):
    MIME_TYPE = "text/plain"


class Math(Latex):
    pass


def clear_output(wait: bool = False) -> None:
    """What a run has shown stays shown."""
