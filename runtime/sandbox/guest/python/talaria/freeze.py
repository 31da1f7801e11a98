"""Prepares the snapshot so that a run writes to few of its pages, since a forked process must copy each of those."""

import contextlib
import gc
import io
import linecache
from array import array
from collections.abc import Callable
from types import CodeType, ModuleType

from talaria import collector, wire
from talaria.evaluation import compile_script, encode_result, evaluate

SAMPLE = "import json, os.path\nfrom pathlib import Path\nprint(json.dumps({'n': [1, 'a']}), f'{2:>3}')\n{'a': 1}"

# CPython rewrites an instruction for the types that it sees, once it has run a few times.
RUNS_TO_SPECIALISE = 70


def specialise() -> None:
    """Runs the code that every script needs, until CPython has finished rewriting it."""
    for _ in range(RUNS_TO_SPECIALISE):
        with contextlib.redirect_stdout(io.StringIO()):
            result = evaluate(compile_script(SAMPLE, "<sample>"), vars(ModuleType("__main__")))
            wire.decode(encode_result(result)[1])
    del linecache.cache["<sample>"]


def make_all_immortal(set_immortal: Callable[[int, int], None]) -> None:
    """Passes on an array of every object's address. An immortal one has no count to change, and is never collected."""
    gc.collect()
    tracked = gc.get_objects()
    addresses = array("I")

    for each in tracked:
        # It refers to JavaScript, and a snapshot cannot hold such a reference.
        if each is not set_immortal:
            _add_with_untracked_parts(each, addresses)
    set_immortal(*addresses.buffer_info())
    collector.install()


def _add_with_untracked_parts(whole: object, addresses: array[int]) -> None:
    addresses.append(id(whole))
    # `isinstance` would ask the object for its `__class__`, which a proxy may answer with an exception.
    for part in (whole.co_consts, whole.co_names) if type(whole) is CodeType else gc.get_referents(whole):
        if not gc.is_tracked(part):
            _add_with_untracked_parts(part, addresses)
