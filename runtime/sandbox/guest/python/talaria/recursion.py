"""Pyodide gives each new stack room for the default number of calls, whatever limit a script has set."""

import sys

DEFAULT_LIMIT = sys.getrecursionlimit()

# In the pinned version's `PyThreadState`: `py_recursion_remaining`, which `py_recursion_limit` follows.
REMAINING_OFFSET = 32


def apply_limit() -> None:
    """Call it once, at the start of a thread or of a session's later run."""
    if sys.getrecursionlimit() == DEFAULT_LIMIT:
        return

    import ctypes

    state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))()
    counts = (ctypes.c_int * 2).from_address(state + REMAINING_OFFSET)
    if counts[1] == sys.getrecursionlimit():
        counts[0] += counts[1] - DEFAULT_LIMIT
