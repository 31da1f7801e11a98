"""A run's result as a model should get it: short JSON without base64, and the pictures apart."""

import re
import struct
from dataclasses import dataclass, field

from ._json import dumps, loads
from ._records import Display, Json, Run

# Anthropic's limits, which are the strictest.
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
MAX_IMAGES = 20
MAX_IMAGE_BYTES = 5 * 2**20 * 3 // 4
MAX_TOTAL_BYTES = 6 * 2**20
MAX_PIXELS = 8000

MAX_TEXT_CHARS = 20_000
MAX_FILES = 100

_STYLE_OR_SCRIPT = re.compile(r"<(style|script)\b.*?(</\1>|$)", re.IGNORECASE | re.DOTALL)
_ESCAPED = re.compile(r"\\\\|(?:\\u[0-9a-f]{4})+")


@dataclass(frozen=True)
class ModelResult:
    """`content` is JSON for the model. `images` has the pictures that it lists. `run` is None if none was started."""

    content: str
    failed: bool
    images: list[Display] = field(default_factory=list)
    run: Run | None = None


def failure(message: str, code: str) -> ModelResult:
    return ModelResult(_readable({"status": "error", "error": message, "error_code": code}), failed=True)


def fit_for_model(run: Run, *, with_images: bool) -> ModelResult:
    images: list[Display] = []
    displays = [_describe(display, images if with_images else None) for display in run.displays]

    fields = {
        "status": run.status,
        "output": run.output,
        "stderr": run.stderr,
        "result_repr": run.result_repr and _clip(run.result_repr),
        "error": run.error and _clip(run.error),
        "error_code": run.error_code,
        "displays": _first(displays),
        "files_changed": _first([vars(change) for change in run.files_changed]),
        "tool_calls_made": run.tool_calls_made,
    }
    content: Json = {name: value for name, value in fields.items() if value}
    if run.result is not None:
        text = _readable(run.result)
        content["result"] = run.result if len(text) <= MAX_TEXT_CHARS else _clip(text)
    return ModelResult(_readable(content), not run.ok, images, run)


def _describe(display: Display, images: list[Display] | None) -> Json:
    """Adds the display to `images` if the model can be shown it."""
    kind, size = display.mime_type, len(display.data)
    summary: Json = {"mime_type": kind, "name": display.name, "bytes": size}

    if kind.startswith("text/") or kind.endswith("json"):
        text = display.data.decode(errors="replace")
        return {**summary, "text": _clip(_STYLE_OR_SCRIPT.sub("", text) if kind == "text/html" else text)}

    if images is None:
        note = "You cannot be shown pictures. Print the figures that you need instead."
    elif kind not in IMAGE_TYPES:
        note = "You cannot be shown this type. To see a picture, display it as PNG."
    elif size > MAX_IMAGE_BYTES or _longest_side(display) > MAX_PIXELS:
        note = "It is too large for you to be shown. To see it, scale it down."
    elif len(images) == MAX_IMAGES or size + sum(len(image.data) for image in images) > MAX_TOTAL_BYTES:
        note = "There are too many images for you to be shown this one."
    else:
        images.append(display)
        return summary
    return {**summary, "note": note}


def _longest_side(display: Display) -> int:
    is_png = display.mime_type == "image/png" and len(display.data) >= 24
    return int(max(struct.unpack_from(">II", display.data, 16))) if is_png else 0


def _first(items: list[Json]) -> list[Json]:
    return items if len(items) <= MAX_FILES else [*items[:MAX_FILES], {"note": f"{len(items) - MAX_FILES} more"}]


def _clip(text: str) -> str:
    if len(text) <= MAX_TEXT_CHARS:
        return text

    half = MAX_TEXT_CHARS // 2
    return f"{text[:half]}\n[{len(text) - 2 * half} characters omitted]\n{text[-half:]}"


def _readable(value: object) -> str:
    """JSON in which text that is not ASCII is left as it is, since escapes cost a model several tokens each."""

    def unescape(found: re.Match[str]) -> str:
        text: str = loads(f'"{found[0]}"')
        return text if text != "\\" and text.isprintable() and '"' not in text else found[0]

    return _ESCAPED.sub(unescape, dumps(value))
