"""Makes a thread in a `while` loop let the others run, since it may be waiting for one of them.

Turns are counted in passes through the script's own loops, and never in time, so a replay switches at the same points.
"""

import dis
import sys
from collections.abc import Iterator
from types import CodeType

from talaria.host import host

# Python reserves 0, 1, 2 and 5 for debuggers and the like.
TOOL = 4
PASSES_PER_TURN = 5000

JUMP = sys.monitoring.events.JUMP
FOR_ITER, EXTENDED_ARG = dis.opmap["FOR_ITER"], dis.opmap["EXTENDED_ARG"]

_scripts: list[CodeType] = []
_is_counting = False
_passes = 0


def install() -> None:
    sys.monitoring.use_tool_id(TOOL, "talaria")
    sys.monitoring.register_callback(TOOL, JUMP, _on_jump)


def add_script(code: CodeType) -> None:
    _scripts.append(code)
    if _is_counting:
        _monitor(code, JUMP)


def expect_others() -> None:
    """Called after anything that may have made another thread ready."""
    if not _is_counting and host.threads.has_others:
        _set_counting(True)


def _set_counting(is_on: bool) -> None:
    """Counting slows a loop down, so it is on only while another thread may be able to run."""
    global _is_counting
    _is_counting = is_on
    for script in _scripts:
        _monitor(script, JUMP if is_on else 0)


def _monitor(script: CodeType, events: int) -> None:
    for code in _with_inner_code(script):
        sys.monitoring.set_local_events(TOOL, code, events)


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)


def _on_jump(code: CodeType, origin: int, target: int) -> object:
    global _passes
    instructions = code.co_code
    while instructions[target] == EXTENDED_ARG:
        target += 2
    if target > origin + 2 or instructions[target] == FOR_ITER:
        return sys.monitoring.DISABLE

    _passes += 1
    if _passes % PASSES_PER_TURN == 0:
        _give_way()
    return None


def _give_way() -> None:
    if host.threads.has_others and host.owes_replies:
        # Replies are read only while every thread waits.
        host.wait_until(lambda: False, 0)
    elif host.threads.is_another_ready:
        host.threads.give_way()
    else:
        _set_counting(False)
