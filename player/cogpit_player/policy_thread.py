"""Where a policy's code runs, so that it cannot hold up the event loop."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


def call_safely(call: Callable[[], object]) -> object:
    """Turns the exceptions that asyncio would not pass on into one that it does."""
    try:
        return call()
    except (SystemExit, StopIteration) as error:
        raise RuntimeError(repr(error)) from error


class PolicyThread:
    """A thread for code that may block. Unlike an executor's, it cannot keep the process from exiting."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[tuple[Future[Any], Callable[[], object]] | None] = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    async def run(self, call: Callable[[], object]) -> Any:
        future: Future[Any] = Future()
        self._calls.put((future, call))
        return await asyncio.wrap_future(future)

    def stop(self) -> None:
        self._calls.put(None)

    def _work(self) -> None:
        for future, call in iter(self._calls.get, None):
            # An ask that was replaced while it waited here is skipped.
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call_safely(call))
                except Exception as error:
                    future.set_exception(error)
