"""CPython's own asyncio, waiting on the host instead of on sockets."""

import asyncio
import math
from asyncio import events

from talaria.host import host

# Looking for replies costs a round trip, so a loop that always has work ready does it only this often.
BUSY_TURNS_PER_POLL = 64


class HostSelector:
    def __init__(self) -> None:
        self._busy_turns = 0

    def select(self, timeout: float | None) -> None:
        if timeout is None:
            self._wait()
        elif timeout > 0 or self._is_time_to_poll():
            timer = host.start_timer(timeout, lambda _ok, _payload: None)
            host.deliver_next()
            host.cancel(timer)

    def _wait(self) -> None:
        if not host.owes_replies:
            raise RuntimeError("Deadlock: every task is waiting, and no tool call or timer is left to wake one.")
        host.deliver_next()

    def _is_time_to_poll(self) -> bool:
        self._busy_turns += 1
        return host.owes_replies and self._busy_turns % BUSY_TURNS_PER_POLL == 0


class HostEventLoop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self._selector = HostSelector()

    def _process_events(self, _events: None) -> None:
        """Replies have done their work by the time that `select` returns."""

    def _write_to_self(self) -> None:
        """Nothing runs while the loop is blocked, so nothing needs to wake it."""


class HostEventLoopPolicy(events._BaseDefaultEventLoopPolicy):
    def new_event_loop(self) -> HostEventLoop:
        return HostEventLoop()

    def get_event_loop(self) -> asyncio.AbstractEventLoop:
        """Makes a loop if there is none, as Python did before 3.14 and as scripts still expect."""
        try:
            return super().get_event_loop()
        except RuntimeError:
            self.set_event_loop(HostEventLoop())
            return super().get_event_loop()


def sleep(seconds: float, /) -> None:
    """Takes the place of time.sleep, which would spin."""
    if math.isnan(seconds) or seconds < 0:
        raise ValueError("sleep length must be non-negative")

    rung: list[bool] = []
    host.start_timer(seconds, lambda ok, _payload: rung.append(ok))
    host.wait_until(lambda: rung)
