"""The C library accepts the name of any locale, and then behaves as in "C". That would misread numbers and dates."""

import locale
import re
from _locale import setlocale

ONLY_C = r"(?i)(C|POSIX)(\.UTF-?8)?"

NO_LOCALES = (
    'unsupported locale setting. The sandbox has only the "C" locale. For thousands separators, use a format such as '
    'f"{n:,}". For other languages, use the babel package'
)

# What `setlocale` has returned. Code that saves such a name must be able to restore it.
_reported: set[str] = set()


def install() -> None:
    vars(locale)["_setlocale"] = _set_if_known


def _set_if_known(category: int, name: str | None = None) -> str:
    if name and category != locale.LC_CTYPE and name not in _reported and not re.fullmatch(ONLY_C, name):
        raise locale.Error(NO_LOCALES)

    current = setlocale(category, name)
    _reported.add(current)
    return current
