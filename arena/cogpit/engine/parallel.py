"""Spreads work on many stored matches over this machine's cores."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from cogpit.engine.pool import Pool
from cogpit.listener import Listener, Progress
from cogpit.machine import cores

T = TypeVar("T")

BATCH = 8
# Fewer matches than this are done sooner than workers start.
WORTH_WORKERS = 48


async def parallel_map(
    function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], listener: Listener, *, matches_each: int = 1
) -> list[T]:
    """The function's result for each task's arguments. It must be a module's own, so that a worker can import it."""
    if len(tasks) < 2 or len(tasks) * matches_each < WORTH_WORKERS:
        return await asyncio.to_thread(lambda: [function(*task) for task in tasks])
    results: dict[int, T] = {}
    batch = max(1, BATCH // matches_each)
    starts = iter(range(0, len(tasks), batch))

    async def keep_busy(pool: Pool) -> None:
        for start in starts:
            done = await pool.call("apply", function, tasks[start : start + batch], most=cores())
            results.update(enumerate(done, start))
            listener.progress(Progress(len(results) * matches_each, len(tasks) * matches_each, "matches"))

    async with contextlib.aclosing(Pool()) as pool:
        await asyncio.gather(*(keep_busy(pool) for _ in range(cores())))
    return [results[number] for number in range(len(tasks))]
