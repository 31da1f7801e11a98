"""JSON that keeps every number exact, and refuses what it cannot hold."""

import dataclasses
import json
import math
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json, to_jsonable_python

_ENCODER = json.JSONEncoder(allow_nan=False, separators=(",", ":"))


def dumps(value: object) -> str:
    try:
        return _ENCODER.encode(value)
    except (TypeError, ValueError):
        pass

    try:
        plain = to_jsonable_python(value, fallback=_convert)
    except UnicodeDecodeError:
        raise ValueError(
            "JSON cannot hold bytes that are not UTF-8 text. Encode them, for example as base64."
        ) from None
    except TypeError:
        _check_finite(value)
        raise

    # Both, because pydantic turns some of a model's NaNs into null, and a generator's show only afterwards.
    _check_finite([value, plain])
    try:
        return _ENCODER.encode(plain)
    except ValueError:
        # Python refuses to print an integer of more than 4,300 digits.
        return to_json(plain).decode()


def loads(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(text, parse_int=lambda digits: int(Decimal(digits)))


def _convert(value: Any) -> Any:
    """Converts what pydantic does not know: data frames, arrays, database rows and other mappings."""
    if hasattr(value, "columns") and hasattr(value, "to_dicts"):
        return value.to_dicts()
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        is_numbered = value.index.names == [None] and value.index.dtype.kind == "i"
        frame = value if is_numbered else value.reset_index(allow_duplicates=True)
        _check_unique(frame.columns)
        # pandas marks a missing value as NaN.
        return frame.astype(object).where(frame.notna(), None).to_dict("records")
    if hasattr(value, "keys") and hasattr(value, "notna"):
        series = value.astype(object).where(value.notna(), None)
        if type(value.index).__name__ == "RangeIndex" and value.index.name is None:
            return series.tolist()
        _check_unique(value.index)
        return series.to_dict()
    if hasattr(value, "keys"):
        _check_unique(value.keys())
        return dict(value)
    if hasattr(value, "tolist"):
        # numpy would give these times as bare integers.
        has_nanoseconds = str(getattr(value, "dtype", "")).endswith("64[ns]")
        return (value.astype(str) if has_nanoseconds else value).tolist()
    if hasattr(value, "__iter__"):
        return list(value)

    raise ValueError(
        f"JSON cannot hold a value of type {type(value).__name__}. Use plain data, a dataclass or a model."
    )


def _check_unique(keys: Iterable[object]) -> None:
    for key, count in Counter(keys).items():
        if count > 1:
            raise ValueError(
                f"{count} values are named {key!r}, and a JSON object holds only one. Rename them, or use a list."
            )


def _check_finite(value: object) -> None:
    if type(value).__name__ == "NaTType":
        raise ValueError("JSON cannot hold NaT. Use None in its place, or return the data frame itself.")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("JSON cannot hold NaN or infinity. Use None or a string in its place.")

    if isinstance(value, BaseModel):
        value = value.model_dump()
    elif dataclasses.is_dataclass(value):
        value = [getattr(value, field.name, None) for field in dataclasses.fields(value)]

    if isinstance(value, (dict, list, tuple, set, frozenset)):
        for item in value.values() if isinstance(value, dict) else value:
            _check_finite(item)
