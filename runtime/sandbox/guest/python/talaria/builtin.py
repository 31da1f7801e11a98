"""Python functions that take the place of functions written in C."""

from collections.abc import Callable


def like_builtin[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """A built-in function does not become a method when a class holds it, as in `class A: open = io.open`."""
    return staticmethod(function)
