"""Turns the values given to `display` into pictures and text, and sends those to the host. Both engines use this."""

from __future__ import annotations

import io
import os
import re
import sys
from typing import Any

from talaria import wire
from talaria.bridge import ToolError
from talaria.host import host

# As in `parse_display.ts`. The host enforces it.
MAX_BYTES = 5 * 1024 * 1024

SCALED_PIXELS = 2048
MAX_ROWS = 100
MAX_COLUMNS = 50
MAX_CELL_CHARS = 200

# A notebook's methods, in order of preference.
PICTURE_METHODS = {"_repr_png_": "image/png", "_repr_jpeg_": "image/jpeg", "_repr_svg_": "image/svg+xml"}
METHODS = {
    **PICTURE_METHODS,
    "_repr_markdown_": "text/markdown",
    "_repr_html_": "text/html",
    "_repr_latex_": "text/plain",
    "_repr_json_": "application/json",
    "_repr_pdf_": "application/pdf",
}

# These match as in `prelude/modules/display.ts`.
DATA_URL = r"data:([\w.+/-]+)[^,]*;base64,"
MARKUP = r"(?i)\s*(<[?!][^<]*)*<(svg|html)[\s>]|\s*<!doctype html"
MAY_BE_PATH = r"[^\n\0]{1,1000}\.[A-Za-z]\w{0,7}"
MUST_BE_PATH = r"(?i)\S+\.(png|jpe?g|gif|webp|svg|pdf|html?|md|csv)"

# The payload of a `display` frame, except that `data` may still be bytes.
Source = dict[str, Any]


def show(values: tuple[Any, ...], name: str | None, mime_type: str | None, *, is_raw: bool) -> None:
    given = {key: value for key, value in {"name": name, "mime_type": mime_type}.items() if value is not None}

    for value in values:
        if is_raw:
            sources = _from_bundle(value, [*METHODS.values(), "text/plain"])
        else:
            sources = [{"text": value}] if mime_type and isinstance(value, str) else _sources_of(value)

        if not sources:
            print(value if isinstance(value, str) else repr(value))
        for source in sources:
            _send({**source, **given})


def show_result(value: object) -> None:
    """Displays a script's last value if it is a picture that has not been shown. This never fails the script."""
    try:
        for source in _pictures_of(value):
            _send({**source, "once": True})
    except Exception as error:
        print(f"The result cannot be displayed: {error}", file=sys.stderr)


def _send(source: Source) -> None:
    import binascii

    # One unit past the limit is enough for the host to refuse it.
    if "text" in source:
        source["text"] = source["text"][: MAX_BYTES + 1]
    if isinstance(source.get("data"), bytes):
        source["data"] = binascii.b2a_base64(source["data"][: MAX_BYTES + 1], newline=False).decode()

    if error := wire.decode(host.display(wire.encode(source))):
        raise ToolError(error["message"], error["code"], "display")


def _sources_of(value: Any) -> list[Source]:
    if isinstance(value, str):
        return _from_text(value)
    if isinstance(value, os.PathLike):
        return [_from_file(value)]
    if isinstance(value, (bytes, bytearray, memoryview)):
        return [{"data": bytes(value)}]
    if isinstance(value, io.BytesIO):
        return [{"data": value.getvalue()}]
    if isinstance(value, (io.BufferedIOBase, io.RawIOBase)):
        return [{"data": value.read(MAX_BYTES + 1)}]

    if sources := _attachments_of(value) or _pictures_of(value) or _from_table(value):
        return sources
    return _from_methods(value, METHODS, _call(value, "_repr_mimebundle_", include=None, exclude=None) or {})


def _from_text(text: str) -> list[Source]:
    if url := re.match(DATA_URL, text):
        return [{"data": text[url.end() :][: 2 * MAX_BYTES], "mime_type": url[1]}]
    if re.match(MARKUP, text):
        return [{"text": text}]
    if not re.fullmatch(MAY_BE_PATH, text):
        return []

    must_be_path = re.fullmatch(MUST_BE_PATH, text)
    if must_be_path and re.match("https?://", text):
        raise ToolError("display does not fetch a URL. Download it, and display the bytes.", "invalid_arguments")
    return [_from_file(text)] if must_be_path or os.path.isfile(os.path.expanduser(text)) else []


def _from_file(path: Any) -> Source:
    with open(os.path.expanduser(path), "rb") as file:
        return {"data": file.read(MAX_BYTES + 1), "name": os.fsdecode(path)}


def _attachments_of(value: Any) -> list[Source]:
    """For an MCP block, a list of them, or a tool's result."""
    if isinstance(value, dict) and not _is_attachment(value):
        value = value.get("attachments", value.get("content"))

    blocks = value if isinstance(value, (list, tuple)) else [value]
    return [{"attachment": block} for block in blocks if _is_attachment(block)]


def _is_attachment(value: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(kind := value.get("type"), str):
        return False
    if kind == "resource":
        return isinstance(value.get("resource"), dict)
    return kind in ("image", "audio") and isinstance(value.get("data"), str)


def _pictures_of(value: Any) -> list[Source]:
    if _is_a(value, "numpy", "ndarray") and value.dtype == object:
        value = list(value.flat)
    items = value if isinstance(value, (list, tuple)) else [value]

    if items and all(_figure_of(item) is not None for item in items):
        return [_from_figure(figure) for figure in dict.fromkeys(map(_figure_of, items))]
    if items and all(_is_a(item, "PIL.Image", "Image") for item in items):
        return [_from_image(image) for image in items]
    if _is_a(value, "talaria.ipython_display", "DisplayObject"):
        return [{key: item for key, item in vars(value).items() if item is not None}]
    if _is_a(value, "IPython.core.display", "DisplayObject"):
        name = value.filename and os.fsdecode(value.filename)
        return [{**source, "name": name} for source in _from_methods(value, METHODS, {})]
    return _from_methods(value, PICTURE_METHODS, {})


def _is_a(value: object, module: str, name: str) -> bool:
    """Never imports the module: if it is not loaded, the value cannot be one of its objects."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _figure_of(value: Any) -> Any:
    """The figure that an axes, a line, a set of bars or a seaborn grid belongs to."""
    if _is_a(value, "matplotlib.container", "Container"):
        value = next(iter(value.get_children()), None)
    if not (_is_a(value, "matplotlib.artist", "Artist") or _is_a(value, "seaborn.axisgrid", "_BaseGrid")):
        return None

    # An axes may lie in a subfigure, whose own `figure` is the whole one.
    return getattr(value.figure, "figure", None)


def _from_figure(figure: Any) -> Source:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi="figure", bbox_inches="tight")

    if png.tell() > MAX_BYTES:
        return _from_image(sys.modules["PIL.Image"].open(png))
    return {"data": png.getvalue(), "name": f"{label}.png" if (label := figure.get_label()) else None}


def _from_image(image: Any) -> Source:
    if image.mode not in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16"):
        image = image.convert("RGBA" if image.mode.endswith(("A", "a")) else "RGB")

    encoded = io.BytesIO()
    image.save(encoded, "PNG")
    if encoded.tell() > MAX_BYTES:
        encoded, scaled = io.BytesIO(), image.convert("RGB")
        scaled.thumbnail((SCALED_PIXELS, SCALED_PIXELS))
        scaled.save(encoded, "JPEG", quality=85)
    return {"data": encoded.getvalue()}


def _from_table(value: Any) -> list[Source]:
    """Text, since a model and a terminal can read that too. Like a notebook, it says what it leaves out."""
    if _is_a(value, "pandas", "DataFrame"):
        limits = {"max_rows": MAX_ROWS, "max_cols": MAX_COLUMNS, "max_colwidth": MAX_CELL_CHARS}
        text = value.to_string(**limits, show_dimensions="truncate")
    elif _is_a(value, "pandas", "Series"):
        text = value.to_string(max_rows=MAX_ROWS, name=True, dtype=True, length=len(value) > MAX_ROWS)
    elif _is_a(value, "polars", "DataFrame") or _is_a(value, "polars", "Series"):
        text = str(value)
    else:
        return []
    return [{"text": text, "mime_type": "text/plain"}]


def _from_methods(value: Any, methods: dict[str, str], bundle: dict[str, Any]) -> list[Source]:
    for method, mime_type in methods.items():
        content = bundle[mime_type] if mime_type in bundle else _call(value, method)
        if content is not None:
            return _from_bundle({mime_type: content}, [mime_type])
    return []


def _call(value: Any, method: str, **keywords: Any) -> Any:
    """The method is looked up on the type, because an object such as `tools` claims to have every attribute."""
    content = getattr(value, method)(**keywords) if hasattr(type(value), method) else None
    # The second item is metadata.
    return content[0] if isinstance(content, tuple) else content


def _from_bundle(bundle: dict[str, Any], mime_types: list[str]) -> list[Source]:
    mime_type = next((known for known in mime_types if known in bundle), None)
    if mime_type is None:
        return []

    content = bundle[mime_type]
    if not isinstance(content, (str, bytes)):
        content = wire.encode(content)
    is_binary = isinstance(content, bytes) or mime_type in ("image/png", "image/jpeg", "application/pdf")
    return [{"data" if is_binary else "text": content, "mime_type": mime_type}]
