"""The parts of `time` that describe the local zone. `local_time.ts` does the conversions, below the C library."""

import os
import time

from talaria.builtin import like_builtin
from talaria.host import host

UTC = {"timezone": 0, "altzone": 0, "daylight": 0, "tzname": ("UTC", "UTC")}
YEAR_SECONDS = int(365.25 * 86_400)

# The value of TZ at the last `tzset`.
_variable: str | None = None


def install() -> None:
    vars(time).update(UTC, tzset=like_builtin(tzset))


def enter(zone: str) -> None:
    if zone not in ("UTC", "Etc/UTC"):
        _forget_zone()


def tzset() -> None:
    """Makes the zone in the variable TZ the local one. Without that variable, it is the run's own zone."""
    global _variable
    if _variable != os.environ.get("TZ"):
        _variable = os.environ.get("TZ")
        host.control("time_zone", _variable)
        _forget_zone()


def _forget_zone() -> None:
    """Few scripts read these attributes, so they are computed on first use."""
    for name in UTC:
        vars(time).pop(name, None)
    vars(time)["__getattr__"] = _describe_zone


def _describe_zone(name: str) -> object:
    if name not in UTC:
        raise AttributeError(f"module 'time' has no attribute {name!r}", name=name, obj=time)

    new_year = time.time() // YEAR_SECONDS * YEAR_SECONDS
    seasons = [time.localtime(new_year), time.localtime(new_year + YEAR_SECONDS // 2)]
    winter, summer = sorted(seasons, key=lambda season: season.tm_gmtoff)

    vars(time).update(
        timezone=-winter.tm_gmtoff,
        altzone=-summer.tm_gmtoff,
        daylight=int(winter.tm_gmtoff != summer.tm_gmtoff),
        tzname=(winter.tm_zone, summer.tm_zone),
    )
    return vars(time)[name]
