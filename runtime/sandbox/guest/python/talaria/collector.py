"""Spaces out the collections of cycles as the heap grows.

CPython 3.14's incremental collector starts after every 2,000 new objects, and each start can walk most of the heap. So
building a large list can take quadratic time.
"""

import gc

SMALLEST_THRESHOLD = gc.get_threshold()[0]

# The next collection starts when the heap has grown by this share.
GROWTH = 0.25

_threshold = SMALLEST_THRESHOLD
_survivors = 0


def install() -> None:
    """Comes last before the snapshot, whose objects are immortal and so must not be counted."""
    gc.callbacks.append(_adjust)


def _adjust(phase: str, info: dict[str, int]) -> None:
    global _survivors, _threshold

    if phase == "start":
        _survivors += gc.get_count()[0]
        return

    _survivors = max(0, _survivors - info["collected"])
    # A script that has set a threshold keeps it.
    if gc.get_threshold()[0] == _threshold:
        _threshold = max(SMALLEST_THRESHOLD, int(_survivors * GROWTH))
        gc.set_threshold(_threshold)
