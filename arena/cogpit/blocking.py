"""Runs the async core for a caller that is not async, or whose own event loop is busy, as a notebook's is.

The core gets a loop on a thread of its own, so no signal handler is installed. The caller's thread waits,
and meanwhile runs the user's own code, which can therefore be debugged and interrupted as usual.
"""

import asyncio
import contextlib
import contextvars
import queue
import threading
from collections.abc import Callable, Coroutine
from concurrent import futures
from concurrent.futures import Future
from typing import Any, Protocol, Self, TypeVar

import uvloop

T = TypeVar("T")

# A signal that lands on another thread is noticed only when the caller's thread wakes.
WAKE_SECONDS = 0.2

# Each call for the caller's thread, with the future of its result. None says that the core has ended.
_Calls = queue.SimpleQueue[tuple[Callable[[], object], Future[Any]] | None]
_calls: contextvars.ContextVar[_Calls | None] = contextvars.ContextVar("calls", default=None)


class Wait(Protocol):
    def __call__(self, work: Coroutine[Any, Any, T]) -> T: ...


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine on a new thread and returns its result. Ctrl-C cancels it, and is raised after it cleans up.

    A second Ctrl-C cancels whatever it is waiting for in that, and is raised within a second.
    """
    calls: _Calls = queue.SimpleQueue()
    context = contextvars.copy_context()
    context.run(_calls.set, calls)
    loop = uvloop.new_event_loop()
    task, has_ended = loop.create_task(work, context=context), threading.Event()

    def run_loop() -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(asyncio.wait([task]))
        finally:
            calls.put(None)
            has_ended.set()

    def cancel() -> None:
        with contextlib.suppress(RuntimeError):  # the loop has just closed
            loop.call_soon_threadsafe(task.cancel)

    thread = threading.Thread(target=run_loop, name="cogpit", daemon=True)
    thread.start()
    try:
        _serve(calls)
    except BaseException:
        cancel()
        try:
            while not has_ended.wait(WAKE_SECONDS):
                pass
        except KeyboardInterrupt:
            cancel()
            has_ended.wait(1)
            raise
        raise
    thread.join()
    return task.result()


def _serve(calls: _Calls) -> None:
    while True:
        try:
            waiting = calls.get(timeout=WAKE_SECONDS)
        except queue.Empty:
            continue
        if waiting is None:
            return
        call, future = waiting
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)


async def on_callers_thread(call: Callable[[], T]) -> T:
    """Runs `call` on the thread that waits in `run_blocking`, or else on this thread, and returns its result."""
    if (calls := _calls.get()) is None:
        return call()
    future: Future[T] = Future()
    calls.put((call, future))
    return await asyncio.wrap_future(future)


class _Halt(BaseException):
    """Raised inside blocking code to end it. It is a BaseException, so that `except Exception` cannot catch it."""


async def on_a_thread(blocking: Callable[[Wait], object]) -> None:
    """Runs `blocking` on a thread, and passes it a function that runs a coroutine on this loop and waits for it.

    If such a coroutine fails, `blocking` is halted without seeing the error, and `on_a_thread` raises the error.
    """
    loop = asyncio.get_running_loop()
    requests: asyncio.Queue[tuple[Coroutine[Any, Any, Any], Future[Any]] | None] = asyncio.Queue()
    halted: Future[None] = Future()

    def wait(work: Coroutine[Any, Any, T]) -> T:
        answer: Future[T] = Future()
        loop.call_soon_threadsafe(requests.put_nowait, (work, answer))
        either: list[Future[Any]] = [answer, halted]
        futures.wait(either, return_when=futures.FIRST_COMPLETED)
        if not answer.done():
            raise _Halt
        return answer.result()

    def run() -> None:
        with contextlib.suppress(_Halt):
            blocking(wait)

    thread = asyncio.ensure_future(asyncio.to_thread(run))
    thread.add_done_callback(lambda _: requests.put_nowait(None))
    try:
        while request := await requests.get():
            work, answer = request
            answer.set_result(await work)
    finally:
        halted.set_result(None)
    await thread


class SecondLoop:
    """An event loop on a thread of its own, for work that would keep the main loop from answering requests."""

    async def __aenter__(self) -> Self:
        self._loop = uvloop.new_event_loop()
        self._closing = self._loop.create_future()
        self._thread = threading.Thread(target=self._run, name="cogpit-work", daemon=True)
        self._thread.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set_result, None)
        await asyncio.to_thread(self._thread.join)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(asyncio.wait([self._closing]))

    async def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs the coroutine on this loop and returns its result. Cancelling waits for the coroutine to clean up."""
        started: Future[asyncio.Task[T]] = Future()
        ended: Future[asyncio.Task[T]] = Future()

        def start() -> None:
            started.set_result(self._loop.create_task(work))
            started.result().add_done_callback(ended.set_result)

        self._loop.call_soon_threadsafe(start)
        ending = asyncio.wrap_future(ended)
        try:
            await asyncio.shield(ending)
        except asyncio.CancelledError:
            self._loop.call_soon_threadsafe(lambda: started.result().cancel())
            await asyncio.shield(ending)
            raise
        return ending.result().result()
