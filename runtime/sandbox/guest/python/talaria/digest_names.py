"""Lets `hashlib.new` and `hmac` take OpenSSL's spellings, such as "SHA-256", as they do in an ordinary CPython."""

import hashlib
import re
from collections.abc import Callable

_find_constructor: Callable[[str], object] = vars(hashlib)["__get_builtin_constructor"]


def install() -> None:
    vars(hashlib)["__get_builtin_constructor"] = _find_by_any_spelling


def _find_by_any_spelling(name: str) -> object:
    if isinstance(name, str) and name not in hashlib.algorithms_guaranteed:
        usual = re.sub(r"^sha2?-", "sha", name.lower()).replace("-", "_")
        name = usual if usual in hashlib.algorithms_guaranteed else name
    return _find_constructor(name)
