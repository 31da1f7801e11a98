"""glibc's `strftime`. The C library here returns "" for a whole format if it does not know one directive in it."""

import re
import time
from typing import Any

from talaria.builtin import like_builtin

_strftime = time.strftime

# Formats on which the two libraries agree. A year before 1000 is the exception.
PLAIN = re.compile(r"(?:[^%]|%[aAbBdHIjmMpSyYT%])*+")
DIRECTIVE = re.compile(r"%([-_0^#]*)(\d*)([EO]?)(.?)", re.DOTALL)

# The digits that each number is padded to.
ZERO_PADDED = dict.fromkeys("dgHImMSUVWy", 2) | dict.fromkeys("CGuwY", 1) | {"j": 3}
SPACE_PADDED = {"e": "d", "k": "H", "l": "I"}
COMPOSITES = {
    "c": "%a %b %e %H:%M:%S %Y",
    "D": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "r": "%I:%M:%S %p",
    "R": "%H:%M",
    "T": "%H:%M:%S",
    "x": "%m/%d/%y",
    "X": "%H:%M:%S",
}
CHARACTERS = {"n": "\n", "t": "\t", "%": "%"}
REFUSE_MODIFIER = {"E": "aAbBdDeFgGhHIjklmMSUVwW", "O": "aAcDFxXY", "": ""}


def install() -> None:
    vars(time)["strftime"] = like_builtin(strftime)


def strftime(format: str, moment: Any = None, /) -> str:
    """Formats a time tuple, or else the current local time."""
    if moment is None:
        moment = time.localtime()

    # This also checks the arguments.
    if not isinstance(format, str) or not isinstance(moment, tuple) or len(moment) != 9:
        return _strftime(format, moment)
    if PLAIN.fullmatch(format) and 1000 <= moment[0] <= 9999:
        return _strftime(format, moment)
    return DIRECTIVE.sub(lambda directive: _expand(directive, moment), format)


def _expand(directive: re.Match[str], moment: Any) -> str:
    flags, digits, modifier, letter = directive.groups()
    padding = flags.replace("^", "").replace("#", "")[-1:]
    width = int(digits or 0)

    text: str | None
    if not letter or letter in REFUSE_MODIFIER[modifier]:
        text = None
    elif letter in ZERO_PADDED:
        return _number(int(_strftime(f"%{letter}", moment)), ZERO_PADDED[letter], padding or "0", width)
    elif letter in SPACE_PADDED:
        return _number(int(_strftime(f"%{SPACE_PADDED[letter]}", moment)), 2, padding or "_", width)
    elif letter == "s":
        return _number(int(time.mktime(moment)), 1, padding or "_", width)
    elif letter == "z":
        return _offset(moment, padding or "0", width)
    else:
        text = _text(letter, moment)

    if text is None:
        text = directive[0]
    if letter == "P" or ("#" in flags and letter in ("p", "Z")):
        text = text.lower()
    elif "^" in flags or ("#" in flags and letter in ("a", "A", "b", "B", "h")):
        text = text.upper()
    return text.rjust(width, "0" if padding == "0" else " ")


def _number(value: int, digits: int, padding: str, width: int) -> str:
    if padding == "0":
        return str(value).zfill(max(digits, width))
    return str(value).rjust(width if padding == "-" else max(digits, width))


def _offset(moment: Any, padding: str, width: int) -> str:
    if moment[8] < 0:
        return ""

    seconds = getattr(moment, "tm_gmtoff", None) or 0
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return ("-" if seconds < 0 else "+") + _number(hours * 100 + minutes, 4, padding, width - 1)


def _text(letter: str, moment: Any) -> str | None:
    if letter in "aAbBhpP":
        return _strftime("%p" if letter == "P" else f"%{letter}", moment)
    if letter in COMPOSITES:
        return strftime(COMPOSITES[letter], moment)
    if letter == "Z":
        return getattr(moment, "tm_zone", None) or ("" if moment[8] < 0 else time.tzname[moment[8] > 0])
    return CHARACTERS.get(letter)
