"""Cooperative threads. One runs until it waits, and then the next that is ready runs."""

import select
from asyncio import events
from collections.abc import Callable

MAIN = 0

# Polling this descriptor, plus a thread's number, has `stacks.ts` switch to that thread.
FIRST_SWITCH = 1 << 20

# Each waiting thread holds a V8 stack, and the process crashes without warning when there are too many.
# `limits.ts` repeats this number in its message.
MAX_THREADS = 10_000
TOO_MANY_THREADS = "can't start new thread"

type Condition = Callable[[], object]


class Scheduler:
    def __init__(self, take_reply: Callable[[], bool]) -> None:
        """`take_reply` waits for the host's next reply, or returns False if none is pending."""
        self.current = MAIN
        self._take_reply = take_reply
        self._last_thread = MAIN
        self._waiting: dict[int, Condition] = {}
        self._unstarted: dict[int, Callable[[], None]] = {}
        self._is_deadlocked = False

    @property
    def has_others(self) -> bool:
        return bool(self._waiting)

    @property
    def has_spawned(self) -> bool:
        return self._last_thread != MAIN

    @property
    def is_another_ready(self) -> bool:
        return any(condition() for condition in self._waiting.values())

    def spawn(self, work: Callable[[], None]) -> int:
        if len(self._waiting) >= MAX_THREADS:
            raise RuntimeError(TOO_MANY_THREADS)

        self._last_thread += 1
        self._unstarted[self._last_thread] = work
        self._waiting[self._last_thread] = lambda: True
        return self._last_thread

    def run_thread(self) -> int:
        """The bottom of a new thread's stack. Returns the thread that is to go next."""
        self._unstarted.pop(self.current)()
        return self._pick()

    def wait_until(self, condition: Condition) -> None:
        if not condition():
            self._wait(condition)

    def give_way(self) -> None:
        """Lets every other thread that is ready run first."""
        self._wait(lambda: True)

    def _wait(self, condition: Condition) -> None:
        me = self.current
        self._waiting[me] = condition
        try:
            if self._pick() != me:
                _switch_to(self.current)
        finally:
            self._waiting.pop(me, None)

        if self._is_deadlocked:
            self._is_deadlocked = False
            raise RuntimeError(
                "Deadlock: every thread and task is waiting, and no tool call or timer is left to wake one."
            )

    def _pick(self) -> int:
        """Chooses the next thread to run: the one that has waited longest among those that are ready."""
        while True:
            ready = next((thread for thread, condition in self._waiting.items() if condition()), None)
            if ready is None and not self._take_reply():
                ready, self._is_deadlocked = MAIN, True

            if ready is not None:
                del self._waiting[ready]
                self.current = ready
                return ready


def _switch_to(thread: int) -> None:
    """`poll` is a call at which Pyodide can set a stack aside, and unlike `run_sync` it passes JavaScript no object."""
    poller = select.poll()
    poller.register(FIRST_SWITCH + thread)

    # Pyodide keeps all else of a thread's state with its stack, but takes the running loop to be the same for all.
    loop = events._get_running_loop()
    events._set_running_loop(None)
    poller.poll()
    events._set_running_loop(loop)
