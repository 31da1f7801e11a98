"""CPython's own asyncio, waiting on the host instead of on sockets."""

import asyncio
import math
from _threading_local import local
from asyncio import events
from collections import deque
from typing import Any

from talaria import turns
from talaria.host import host

# Looking for replies costs a round trip, so a loop that always has work ready does it only this often.
BUSY_TURNS_PER_POLL = 64


class HostSelector:
    def __init__(self, ready: deque[asyncio.Handle]) -> None:
        self._ready = ready
        self._busy_turns = 0

    def select(self, timeout: float | None) -> None:
        if timeout is None or timeout > 0:
            host.wait_until(lambda: self._ready, timeout)
        elif self._is_time_to_poll():
            sleep(0)

    def _is_time_to_poll(self) -> bool:
        self._busy_turns += 1
        return self._busy_turns % BUSY_TURNS_PER_POLL == 0 and (host.owes_replies or host.threads.has_others)


class HostEventLoop(asyncio.BaseEventLoop):
    _ready: deque[asyncio.Handle]

    def __init__(self) -> None:
        super().__init__()
        self._selector = HostSelector(self._ready)

    def _process_events(self, _events: None) -> None:
        """Replies have done their work by the time that `select` returns."""

    def _write_to_self(self) -> None:
        """The selector watches the queue of ready callbacks itself."""
        turns.expect_others()


class HostEventLoopPolicy(events._BaseDefaultEventLoopPolicy):
    class _Local(local):
        """asyncio's own is built on the `local` written in C, which all of our threads would share."""

        _loop = None

    def new_event_loop(self) -> HostEventLoop:
        return HostEventLoop()

    def get_event_loop(self) -> asyncio.AbstractEventLoop:
        """Makes a loop if there is none, as Python did before 3.14 and as scripts still expect."""
        try:
            return super().get_event_loop()
        except RuntimeError:
            self.set_event_loop(HostEventLoop())
            return super().get_event_loop()


def rebinding_loop_of(primitive: Any) -> asyncio.AbstractEventLoop:
    """Each run of a session has a new loop, so a lock or a queue moves on from a loop that has stopped."""
    running = asyncio.get_running_loop()
    if primitive._loop not in (None, running) and primitive._loop.is_running():
        raise RuntimeError(f"{primitive!r} is bound to a different event loop")

    primitive._loop = running
    return running


def sleep(seconds: float, /) -> None:
    """Replaces time.sleep, which would busy-wait. Other threads run meanwhile."""
    if math.isnan(seconds) or seconds < 0:
        raise ValueError("sleep length must be non-negative")

    host.wait_until(lambda: False, seconds)
