"""Where blocking code runs. All the client's logic is asynchronous, and `Talaria` runs it on a `LoopThread`."""

import asyncio
import contextlib
import contextvars
import os
import queue
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TypeVar

from ._errors import TalariaError

T = TypeVar("T")
Job = Callable[[], None]

IDLE_SECONDS = 5


class _Workers:
    """Threads that start on demand. Unlike an executor's, they do not keep the process alive after Ctrl-C."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit(self, job: Job) -> None:
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, name="talaria-worker", daemon=True).start()
        self._jobs.put(job)

    def _work(self) -> None:
        while True:
            try:
                self._jobs.get(timeout=IDLE_SECONDS)()
                self._idle.release()
            except queue.Empty:
                if self._idle.acquire(blocking=False):
                    return


class _Caller:
    """The thread that waits in a method of `Talaria`. It takes one job at a time."""

    def __init__(self) -> None:
        self.jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self.is_free = True
        self.has_left = False


_workers = _Workers()
_caller: contextvars.ContextVar[_Caller | None] = contextvars.ContextVar("talaria_caller", default=None)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.reset)


async def in_thread(function: Callable[[], T], *, prefer_caller: bool = False, to_the_end: bool = False) -> T:
    """With `prefer_caller`, uses the waiting thread if it is free, where objects such as SQLite's connections work.

    A thread cannot be cancelled. With `to_the_end`, a cancellation is raised only once the function has returned.
    """
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    outcome: Future[T] = Future()
    has_ended = asyncio.Event()
    caller = _caller.get() if prefer_caller else None
    if caller and (caller.has_left or not caller.is_free):
        caller = None

    def end() -> None:
        if caller:
            caller.is_free = True
        has_ended.set()

    def job() -> None:
        try:
            outcome.set_result(context.run(function))
        except BaseException as error:
            if caller and isinstance(error, (KeyboardInterrupt, SystemExit)):
                # `LoopThread.wait` cancels the work, so the script must not be told of a failure first.
                outcome.cancel()
                raise
            outcome.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))
        # The loop may have been closed in the meantime.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(end)

    if caller:
        caller.is_free = False
        caller.jobs.put(job)
    else:
        _workers.submit(job)

    try:
        await has_ended.wait()
    except asyncio.CancelledError:
        if to_the_end and not outcome.cancelled():
            await has_ended.wait()
        raise
    return outcome.result()


class LoopThread:
    """An event loop in a thread of its own, which starts on first use."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._stopping = asyncio.Event()
        self._pid = 0
        self.is_stopped = False

    def wait(self, start: Callable[[], Awaitable[T]]) -> T:
        """Blocks until the work is done. On KeyboardInterrupt, cancels it and waits for it to clean up."""
        if threading.current_thread() is self._thread:
            raise TalariaError("An async tool or callback cannot use the Talaria that called it. Use AsyncTalaria.")

        loop, caller = self._running_loop(), _Caller()
        finished: Future[asyncio.Task[T]] = Future()
        tasks: list[asyncio.Task[T]] = []

        async def work() -> T:
            _caller.set(caller)
            return await start()

        def finish(task: asyncio.Task[T]) -> None:
            caller.has_left = True
            finished.set_result(task)
            caller.jobs.put(None)

        def begin() -> None:
            tasks.append(loop.create_task(work()))
            tasks[0].add_done_callback(finish)

        loop.call_soon_threadsafe(begin)
        try:
            while job := caller.jobs.get():
                job()
        except BaseException:
            if not finished.done():
                loop.call_soon_threadsafe(lambda: tasks[0].cancel())
                finished.result()
            raise

        if tasks[0].cancelled():
            raise TalariaError("The client was closed.")
        return tasks[0].result()

    async def submit(self, start: Callable[[], Awaitable[T]]) -> T:
        """Awaits the work from another event loop."""

        async def work() -> T:
            _caller.set(None)
            return await start()

        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work(), self._running_loop()))

    def stop(self) -> None:
        self.is_stopped = True
        if self._loop and self._thread:
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join()

    def _running_loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self.is_stopped:
                raise TalariaError("The client was closed.")

            if self._loop is None:
                started: Future[asyncio.AbstractEventLoop] = Future()
                self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(started)), daemon=True)
                self._thread.start()
                self._loop, self._pid = started.result(), os.getpid()

        if self._pid != os.getpid():
            raise TalariaError(
                "A client cannot be used after a fork. Make one in each process, with its url and token."
            )
        return self._loop

    async def _serve(self, started: Future[asyncio.AbstractEventLoop]) -> None:
        started.set_result(asyncio.get_running_loop())
        await self._stopping.wait()
