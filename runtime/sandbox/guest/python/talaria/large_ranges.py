"""Lets `random` pick from a range such as `range(10**10)`, whose length is too large for `len` in 32 bits."""

import random
from collections.abc import Sequence, Sized
from typing import Any


def install() -> None:
    vars(random)["len"] = _length
    random.Random.choice = choice  # type: ignore[method-assign, assignment]
    vars(random)["choice"] = vars(random)["_inst"].choice


def choice[Item](self: Any, seq: Sequence[Item]) -> Item:
    """Choose a random element from a non-empty sequence."""
    # CPython's version would call `_length` twice, and this is often in a tight loop.
    try:
        length = len(seq)
    except OverflowError:
        length = _length(seq)

    if not length:
        raise IndexError("Cannot choose from an empty sequence")
    index: int = self._randbelow(length)
    return seq[index]


def _length(items: Sized) -> int:
    if isinstance(items, range) and items:
        return (items[-1] - items[0]) // items.step + 1
    return len(items)
