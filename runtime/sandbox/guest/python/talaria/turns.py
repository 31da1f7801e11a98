"""Makes a thread in a loop let the others run, since it may be waiting for one of them.

Turns are counted in passes through loops, and never in time, so a replay switches at the same points.
"""

import dis
import os
import sys
from importlib import _bootstrap
from types import CodeType
from typing import Any

from talaria.host import host
from talaria.library import FOLDER
from talaria.tracebacks import OUR_FOLDER

# Python reserves 0, 1, 2 and 5 for debuggers and the like.
TOOL = 4

# A `for` loop is seldom waiting for anything, so its turn is longer. Passes during an import are counted apart, because
# a replay may find the module already imported.
WHILE, FOR, IMPORT = range(3)
PASSES_PER_TURN = (5000, 25_000, 1_000_000)

# The scheduler is made of this code, and cannot switch threads in the middle of its own work.
NEVER_INTERRUPTED = (os.path.dirname(dis.__file__), "<frozen ", OUR_FOLDER, FOLDER)

JUMP, DISABLE = sys.monitoring.events.JUMP, sys.monitoring.DISABLE
FOR_ITER, EXTENDED_ARG = dis.opmap["FOR_ITER"], dis.opmap["EXTENDED_ARG"]
WAYS_OUT = ("RETURN_VALUE", "RAISE_VARARGS", "YIELD_VALUE")
NAMES_THAT_END_A_LOOP = frozenset("count cycle repeat iter takewhile dropwhile exit _exit".split())

_imports_under_way = vars(_bootstrap)["_module_locks"]
_is_counting = False
_passes = [0, 0, 0]


def install() -> None:
    sys.monitoring.use_tool_id(TOOL, "talaria")
    sys.monitoring.register_callback(TOOL, JUMP, _on_jump)


def expect_others() -> None:
    """Called after anything that may have made another thread ready."""
    if not _is_counting and host.threads.has_others:
        _set_counting(True)


def _set_counting(is_on: bool) -> None:
    """Counting slows a loop down, so it is on only while another thread may be able to run."""
    global _is_counting
    _is_counting = is_on
    sys.monitoring.set_events(TOOL, JUMP if is_on else 0)


def _on_jump(code: CodeType, origin: int, target: int) -> object:
    if code.co_filename.startswith(NEVER_INTERRUPTED):
        return DISABLE

    instructions = code.co_code
    while instructions[target] == EXTENDED_ARG:
        target += 2
    if target > origin + 2:
        return DISABLE

    kind = IMPORT if _imports_under_way else FOR if instructions[target] == FOR_ITER else WHILE
    _passes[kind] += 1
    if _passes[kind] % PASSES_PER_TURN[kind] != 0:
        return None

    _give_way()
    return DISABLE if kind == FOR and not _may_be_polling(code, target) else None


def _may_be_polling(code: CodeType, start: int) -> bool:
    """Whether a `for` loop can end on a condition. One that only runs through its items need not be slowed down."""
    if not NAMES_THAT_END_A_LOOP.isdisjoint(code.co_names):
        return True

    bytecode: Any = dis.Bytecode(code)
    steps = {step.offset: step for step in bytecode}
    end = steps[start].jump_target
    while start - 2 in steps and steps[start - 2].opcode == EXTENDED_ARG:
        start -= 2
    body = range(start, end + 1)

    handlers = (steps[entry.target] for entry in bytecode.exception_entries if entry.start in body)
    return any(handler.opname == "PUSH_EXC_INFO" for handler in handlers) or any(
        step.opname in WAYS_OUT or (step.jump_target is not None and step.jump_target not in body)
        for step in steps.values()
        if step.offset in body
    )


def _give_way() -> None:
    if host.threads.has_others and host.owes_replies:
        # Replies are read only while every thread waits.
        host.wait_until(lambda: False, 0)
    elif host.threads.is_another_ready:
        host.threads.give_way()
    else:
        _set_counting(False)
