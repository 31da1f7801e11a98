"""The primitives of `_thread`, on our scheduler. CPython's own `threading`, `queue` and executors then work on top."""

import _thread
import functools
import importlib
import sys
import threading
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import Any

from talaria import recursion, turns
from talaria.host import host
from talaria.scheduler import TOO_MANY_THREADS

MAIN_IDENT = _thread.get_ident()
DEFAULT_WORKERS = 32


class Lock:
    def __init__(self) -> None:
        self._is_held = False

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._is_held and blocking:
            host.wait_until(lambda: not self._is_held, None if timeout < 0 else timeout)
        if self._is_held:
            return False

        self._is_held = True
        return True

    def release(self) -> None:
        if not self._is_held:
            raise RuntimeError("release unlocked lock")
        self._is_held = False
        turns.expect_others()

    def locked(self) -> bool:
        return self._is_held

    def _at_fork_reinit(self) -> None:
        """The standard library registers this, though nothing here forks."""

    __enter__ = acquire

    def __exit__(self, *_error: object) -> None:
        self.release()


class ThreadHandle:
    def __init__(self, ident: int = 0) -> None:
        self.ident = ident
        self._is_done = False

    def is_done(self) -> bool:
        return self._is_done

    def join(self, timeout: float | None = None) -> None:
        host.wait_until(self.is_done, timeout)

    def _set_done(self) -> None:
        self._is_done = True
        turns.expect_others()


def get_ident() -> int:
    return MAIN_IDENT + host.threads.current


def start_joinable_thread(
    function: Callable[[], object], handle: ThreadHandle | None = None, daemon: bool = True
) -> ThreadHandle:
    started = handle or ThreadHandle()

    def work() -> None:
        try:
            recursion.apply_limit()
            function()
        except SystemExit:
            pass
        except BaseException:
            traceback.print_exc()
        started._set_done()

    started.ident = MAIN_IDENT + host.threads.spawn(work)
    turns.expect_others()
    return started


def start_new_thread(
    function: Callable[..., object], args: tuple[Any, ...], kwargs: dict[str, Any] | None = None
) -> int:
    return start_joinable_thread(lambda: function(*args, **(kwargs or {}))).ident


def join_others(*, skip_pools: bool = False) -> None:
    """Waits for every thread that is not a daemon. The workers of an executor end only when it is shut down."""
    # Waiting would end in a timeout, which would hide that the script hit the thread limit.
    if isinstance(error := sys.exception(), RuntimeError) and error.args == (TOO_MANY_THREADS,):
        return

    pools = sys.modules["concurrent.futures.thread"]._threads_queues if skip_pools else ()

    def are_done() -> bool:
        others = (thread for thread in threading.enumerate() if thread is not threading.main_thread())
        return all(thread.daemon or thread in pools for thread in others)

    host.wait_until(are_done)


def install() -> None:
    vars(_thread).update(
        LockType=Lock,
        allocate_lock=Lock,
        get_ident=get_ident,
        start_joinable_thread=start_joinable_thread,
        start_new_thread=start_new_thread,
        _ThreadHandle=ThreadHandle,
        _make_thread_handle=ThreadHandle,
        _shutdown=join_others,
    )
    importlib.reload(threading)

    # The versions written in C know of no thread but the first.
    vars(threading).update(_CRLock=None, local=importlib.import_module("_threading_local").local)
    queue = importlib.import_module("queue")
    vars(queue).update(SimpleQueue=queue._PySimpleQueue)

    # Threads here wait on tools, so an executor's default size should not follow from having one processor.
    set_up = importlib.import_module("concurrent.futures.thread").ThreadPoolExecutor.__init__
    set_up.__defaults__ = (DEFAULT_WORKERS, *set_up.__defaults__[1:])

    _patch_thread_pool(queue)


def _patch_thread_pool(queue: ModuleType) -> None:
    """The ThreadPool of `multiprocessing` wakes its manager through a pipe between processes. A queue does as well."""
    pool = importlib.import_module("multiprocessing.pool")

    pool.ThreadPool.__init__ = functools.partialmethod(pool.Pool.__init__, context=queue)
    pool.ThreadPool._get_sentinels = lambda _self: []
    pool.Pool._wait_for_updates = staticmethod(lambda _sentinels, changes: changes.get())
