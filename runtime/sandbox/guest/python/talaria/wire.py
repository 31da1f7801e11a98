"""JSON as it crosses the bridge, out of reach of a script that patches the json module."""

from __future__ import annotations

import _thread
import json
import os
import re
import sys
from collections.abc import Callable
from typing import Any, TypeVar

Given = TypeVar("Given")
Made = TypeVar("Made")

# The limit on an integer's digits is global to the interpreter, so only one thread at a time may lift it.
_lifting_limit = _thread.RLock()


def _as_data(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    # numpy's long double converts to itself.
    if _is_array_or_scalar(value) and type(plain := value.tolist()) is not type(value):
        return plain
    raise TypeError(f"a {type(value).__name__} is not JSON data")


def _is_array_or_scalar(value: object) -> bool:
    """Not where `tolist` would lose something: the labels of a Series, the unit of a time, or a record's names."""
    if not hasattr(type(value), "tolist") or hasattr(type(value), "keys"):
        return False
    return getattr(getattr(value, "dtype", None), "kind", None) not in ("M", "m", "V")


def _with_plain_keys(value: object) -> object:
    if isinstance(value, (list, tuple)):
        return [_with_plain_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {_as_data(key) if _is_array_or_scalar(key) else key: _with_plain_keys(item) for key, item in value.items()}


_to_json = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=_as_data, ensure_ascii=False).encode
_decode = json.JSONDecoder().decode

# The C parts of those two, which are twice as fast. Data that they fail on is then given to the whole.
_being_encoded: dict[int, object] = {}
_to_json_parts = vars(json.encoder)["c_make_encoder"](
    _being_encoded, _as_data, json.encoder.encode_basestring, None, ":", ",", False, False, False
)
_scan = vars(json.JSONDecoder())["scan_once"]


# How a key that is not a string is written.
_find_converted_key = re.compile(r'"(?:[-0-9][-+.e0-9]*|true|false|null)":').search


def _refuse_repeated_keys(pairs: list[tuple[str, object]]) -> None:
    seen = set()
    for key, _item in pairs:
        if key in seen:
            raise ValueError(f"two keys of a dict would both become {key!r}")
        seen.add(key)


_check_keys = json.JSONDecoder(object_pairs_hook=_refuse_repeated_keys).decode


def _encode(value: object) -> str:
    text = _encode_with_any_keys(value)
    if _find_converted_key(text):
        _check_keys(text)
    return text


def _encode_with_any_keys(value: object) -> str:
    try:
        return _to_json(value)
    except TypeError as error:
        # The encoder does not pass keys to `default`.
        if not str(error).startswith("keys must be"):
            raise
    return _to_json(_with_plain_keys(value))


def encode(value: object) -> bytes:
    """Raises TypeError, ValueError or RecursionError for what JSON cannot hold."""
    try:
        text = "".join(_to_json_parts(value, 0))
        if _find_converted_key(text):
            _check_keys(text)
    except (TypeError, ValueError, RecursionError, KeyError):  # The last is from another thread's `clear`.
        text = None
        _being_encoded.clear()

    # A lone surrogate has no UTF-8 form. Its backslash escape is the same in Python and in JSON.
    return (text or _with_any_integer(_encode, value)).encode("utf-8", "backslashreplace")


def decode(payload: bytes | str) -> Any:
    text = payload.decode() if isinstance(payload, bytes) else payload
    try:
        return _scan(text, 0)[0]
    except (ValueError, StopIteration):
        pass
    return _with_any_integer(_decode, text)


def _with_any_integer(convert: Callable[[Given], Made], value: Given) -> Made:
    try:
        return convert(value)
    except ValueError:  # Perhaps only an integer with more digits than Python allows by default.
        if not hasattr(sys, "get_int_max_str_digits"):
            raise

    with _lifting_limit:
        limit = sys.get_int_max_str_digits()
        sys.set_int_max_str_digits(0)
        try:
            return convert(value)
        finally:
            sys.set_int_max_str_digits(limit)
