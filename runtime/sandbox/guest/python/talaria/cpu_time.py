"""Processor time, which WebAssembly cannot read. It is the time on the recorded clock that a script did not wait."""

import os
import time
from collections import Counter
from collections.abc import Callable
from time import perf_counter_ns

from talaria.builtin import like_builtin
from talaria.host import host

# Counting costs two clock readings for each wait, so it starts only for a script that names one of these, or calls one.
READERS = ("process_time", "thread_time", "os.times")

_is_counting = False
_spent: Counter[int] = Counter()

# The thread that is computing, and since when.
_running: tuple[int, int] | None = None


def install() -> None:
    for function in (process_time, process_time_ns, thread_time, thread_time_ns):
        vars(time)[function.__name__] = like_builtin(function)
    vars(os)["times"] = like_builtin(times)


def enter(source: str) -> None:
    if _is_counting or any(map(source.__contains__, READERS)):
        _update()


def process_time_ns() -> int:
    _update()
    return _spent.total()


def thread_time_ns() -> int:
    _update()
    return _spent[host.threads.current]


def process_time() -> float:
    return process_time_ns() / 1e9


def thread_time() -> float:
    return thread_time_ns() / 1e9


def times() -> os.times_result:
    return os.times_result((process_time(), 0.0, 0.0, 0.0, time.monotonic()))


def pause() -> None:
    global _running
    if _running:
        thread, since = _running
        _spent[thread] += perf_counter_ns() - since
        _running = None


def _resume() -> None:
    global _running
    _running = host.threads.current, perf_counter_ns()


def _update() -> None:
    global _is_counting
    if not _is_counting:
        _is_counting = True
        # Unlike `host.read`, these are called as often in a replay, which therefore reads the clock as often.
        vars(host)["call"] = _uncounted(host.call)
        vars(host.threads)["_pick"] = _uncounted(host.threads._pick)

    pause()
    _resume()


def _uncounted[**Parameters, Result](wait: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    def paused(*args: Parameters.args, **options: Parameters.kwargs) -> Result:
        pause()
        try:
            return wait(*args, **options)
        finally:
            pause()
            _resume()

    return paused
