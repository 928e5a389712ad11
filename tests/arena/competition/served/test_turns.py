"""The fair queue on a clock that jumps, and leagues that share their engine and make way."""

import asyncio
from pathlib import Path

import pytest

from cogpit.competition.served.turns import LONG_TURN_SECONDS, SHORT_TURN_SECONDS, FairQueue
from cogpit.engine import Engine, ResultCache, SchedulerOptions, open_scheduler
from cogpit.store import Store
from cogpit_referee.errors import OutOfBudget, TurnIsOver
from cogpit_referee.models import Ledger
from support.fake_clock import with_a_fake_clock
from support.simulated import CALL_COST, Heard, Provider, now, roster, seeds_of, service_on, without_workers


async def work(turns, seconds):
    """So many seconds of it, in turns. Gives when it ended."""
    is_first = True
    while seconds:
        async with turns.turn(is_first=is_first) as is_over:
            is_first = False
            while seconds and not is_over():
                await asyncio.sleep(1)
                seconds -= 1
    return now()


@with_a_fake_clock
async def test_endless_uploads_cannot_starve_a_new_one():
    turns = FairQueue(2)
    hogs = [asyncio.create_task(work(turns, 10**6)) for _ in range(20)]
    await asyncio.sleep(1000)
    began = now()
    assert await work(turns, 10) - began <= 2 * SHORT_TURN_SECONDS + 12
    for hog in hogs:
        hog.cancel()
    await asyncio.gather(*hogs, return_exceptions=True)
    began = now()
    assert await asyncio.gather(work(turns, 5), work(turns, 5)) == pytest.approx([began + 5] * 2, abs=0.1)


@with_a_fake_clock
async def test_a_stream_of_new_uploads_cannot_starve_a_long_one():
    turns, began = FairQueue(1), now()
    long_one = asyncio.create_task(work(turns, 200))
    stream = [asyncio.create_task(work(turns, 10)) for _ in range(500)]
    assert await long_one - began < 200 + 10 * 10 + LONG_TURN_SECONDS
    await asyncio.gather(*stream)


async def play(engine, name, seeds, is_over=lambda: False, max_spend=None):
    with Store.claim(Path(name)) as store:
        cache, options = ResultCache(store, Heard()), SchedulerOptions(must_make_way=is_over)
        ledger = Ledger(max_spend, store.spent(), store.save_spent)
        async with open_scheduler(engine, cache, ledger, options, Heard()) as scheduler:
            await scheduler.play(seeds_of(roster(name), range(seeds)), total=4 * seeds)
        return len(store.recorded()), store.spent()


@with_a_fake_clock
async def test_a_league_that_makes_way_at_every_chance_still_ends_and_buys_nothing_twice(model):
    provider, turns = Provider(), 0
    engine = Engine(service_on(provider, rated=True), workers=4)
    with without_workers():
        while True:
            turns += 1
            try:
                assert await play(engine, "ada", 10, lambda: True) == (40, pytest.approx(160 * CALL_COST))
                break
            except TurnIsOver:
                pass
    assert 1 < turns <= 41
    assert provider.paid.total() == 160
    assert provider.tests == 1


@with_a_fake_clock
async def test_one_league_that_runs_out_of_dollars_stops_no_other(model):
    engine = Engine(service_on(Provider(), rated=True), workers=4)
    with without_workers():
        poor, rich = await asyncio.gather(
            play(engine, "poor", 50, max_spend=0.003), play(engine, "rich", 20), return_exceptions=True
        )
    assert isinstance(poor, OutOfBudget)
    assert rich == (80, pytest.approx(320 * CALL_COST))
