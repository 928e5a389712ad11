"""Spreads work on many stored matches over this machine's cores."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from cogpit.league.batch_player import League
from cogpit.league.room import cores
from cogpit.league.workers import Workers
from cogpit.listener import Listener, Progress

T = TypeVar("T")

BATCH = 8
# Fewer matches than this are done sooner than workers start.
WORTH_WORKERS = 48


async def spread(function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], listener: Listener) -> list[T]:
    """The function's result for each task's arguments. It must be a module's own, so that a worker can import it."""
    if len(tasks) < WORTH_WORKERS:
        return await asyncio.to_thread(lambda: [function(*task) for task in tasks])
    results: dict[int, T] = {}
    starts = iter(range(0, len(tasks), BATCH))

    async def keep_busy(workers: Workers) -> None:
        for start in starts:
            results.update(
                enumerate(await workers.call("apply", function, tasks[start : start + BATCH]), start)
            )
            listener.progress(Progress(len(results), len(tasks), "matches"))

    async with Workers(cores(), League()) as workers:
        await asyncio.gather(*(keep_busy(workers) for _ in range(cores())))
    return [results[number] for number in range(len(tasks))]
