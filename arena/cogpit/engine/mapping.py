"""Applies a function to many stored matches, on all cores if that takes long enough to be worth starting workers."""

import asyncio
import contextlib
import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from cogpit.blocking import on_callers_thread
from cogpit.engine.pool import LinkLost, Pool
from cogpit.limits import cores
from cogpit.listener import Listener, Progress

T = TypeVar("T")
Task = tuple[Any, ...]

# Starting a worker takes a while, so one is started only for each so many seconds of work that are left.
SECONDS_PER_WORKER = 0.5
# Tasks are handed out in batches that take about this long.
BATCH_SECONDS = 0.1
# Work that is over sooner than this shows no progress.
QUIET_SECONDS = 0.5


def _run_batch(function: Callable[..., T], batch: Sequence[Task]) -> tuple[list[T], float]:
    """Returns the result of each task, and the seconds of CPU that one task took on average."""
    began = time.thread_time()
    return [function(*task) for task in batch], (time.thread_time() - began) / len(batch)


def _workers_for(tasks: int, seconds_each: float) -> int:
    """Returns how many workers those tasks are worth. One worker is no quicker than none."""
    worth = int(min(cores(), tasks, seconds_each * tasks / SECONDS_PER_WORKER))
    return worth if worth >= 2 else 0


def _take_all(take: Callable[[T], object], results: Iterable[T]) -> None:
    for result in results:
        take(result)


async def for_each_result(
    function: Callable[..., T],
    tasks: Iterable[Task],
    count: int,
    take: Callable[[T], object],
    listener: Listener,
    *,
    unit: str = "matches",
    likely_seconds: float = 0,
) -> None:
    """Calls `take(function(*task))` for each of the `count` tasks, in order. The function must be importable.

    It begins in this process, to learn how long a task takes, unless `likely_seconds` already says that.
    Only a few batches are in memory at any time.
    """
    waiting, running = iter(tasks), deque[asyncio.Future[Any]]()
    began, done, size, workers = time.monotonic(), 0, 1, _workers_for(count, likely_seconds)
    async with contextlib.aclosing(Pool()) as pool:
        try:
            while True:
                while len(running) < (3 * workers or 1) and (batch := list(itertools.islice(waiting, size))):
                    work = (
                        pool.call("run", _run_batch, function, batch, most=workers)
                        if workers
                        else asyncio.to_thread(_run_batch, function, batch)
                    )
                    running.append(asyncio.ensure_future(work))
                if not running:
                    return
                results, seconds_each = await running.popleft()
                # On the caller's thread, Ctrl-C interrupts `take` even while it waits for the reader of a pipe.
                await on_callers_thread(partial(_take_all, take, results))
                # The first task also imports what it needs, so it says little about the others, unless it is long.
                is_typical = done > 0 or seconds_each > SECONDS_PER_WORKER
                done += len(results)
                size = min(2 * size, math.ceil(BATCH_SECONDS / max(seconds_each, 1e-6)))
                workers = workers or _workers_for(count - done, seconds_each if is_typical else 0)
                if time.monotonic() - began > QUIET_SECONDS:
                    listener.progress(Progress(done, count, unit))
        except LinkLost:
            raise OSError("a worker process was killed. The machine may have run out of memory") from None
        finally:
            for unfinished in running:
                unfinished.cancel()
            await asyncio.gather(*running, return_exceptions=True)


async def parallel_map(
    function: Callable[..., T],
    tasks: Sequence[Task],
    listener: Listener,
    *,
    unit: str = "matches",
    likely_seconds: float = 0,
) -> list[T]:
    """Returns `function(*task)` for each task. The function must be importable."""
    results: list[T] = []
    await for_each_result(
        function, tasks, len(tasks), results.append, listener, unit=unit, likely_seconds=likely_seconds
    )
    return results
