"""The engine by itself, with real matches and the real model service, on a fake clock."""

import asyncio
from pathlib import Path

import pytest

from cogpit.engine import Supervisor
from cogpit_referee.errors import OutOfBudget, Stopped
from cogpit_referee.models import Trouble
from support.fake_clock import with_a_fake_clock
from support.leagues import finished_matches
from support.simulated import CALL_COST, HANG, Heard, Provider, engine_on, now, roster, seeds_of


def replays_in(folder):
    """Without the results at their ends, which count the calls that hung."""
    return {
        path.parent.name: path.read_text().splitlines()[:-1]
        for path in Path(folder).glob("matches/*/replay.jsonl")
    }


async def play(provider, folder="run", seeds=2, **options):
    async with engine_on(provider, folder, **options) as (engine, _):
        await engine.play(seeds_of(roster(), range(seeds)), total=4 * seeds)
    return replays_in(folder)


@with_a_fake_clock
async def test_one_engine_plays_one_set_of_jobs_after_another_with_one_test_call():
    provider = Provider()
    async with engine_on(provider) as (engine, store):
        for index in range(3):
            await engine.play(seeds_of(roster(), [0, index]) if index else seeds_of(roster(), [0]), total=8)
        assert len(store.recorded()) == 12
    assert provider.tests == 1
    assert provider.paid.total() == 12 * 4


@pytest.mark.parametrize("workers", [1, 5])
@with_a_fake_clock
async def test_workers_is_the_number_of_matches_at_a_time(workers):
    provider = Provider()
    await play(provider, seeds=3, workers=workers)
    assert provider.most_in_flight == workers


@pytest.mark.parametrize(
    ("fault", "seconds"), [((Trouble.OUTAGE, 0), 200), ((Trouble.RATE_LIMIT, 7), 30), (HANG, 0.9)]
)
@with_a_fake_clock
async def test_a_providers_trouble_changes_no_replay(fault, seconds):
    calm, troubled = Provider(), Provider()
    expected, began = await play(calm, "calm", workers=8), now()
    troubled.fault = lambda request: fault if 1.5 <= now() - began < 1.5 + seconds else None
    assert await play(troubled, workers=8) == expected
    assert (troubled.paid - calm.paid).total() == (8 if fault == HANG else 0)
    assert now() - began > seconds


@with_a_fake_clock
async def test_after_it_is_cancelled_no_call_is_bought_again():
    calm, provider = Provider(), Provider()
    expected = await play(calm, "calm", workers=8)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(play(provider, workers=8), 3.5)
    assert await play(provider, workers=8) == expected
    assert provider.paid == calm.paid


@with_a_fake_clock
async def test_it_goes_on_after_a_stop_and_buys_nothing_twice():
    provider, jobs = Provider(), seeds_of(roster(), range(2))
    provider.fault = lambda request: (Trouble.OUTAGE, 0) if provider.paid.total() >= 10 else None
    async with engine_on(provider) as (engine, store):
        with pytest.raises(Stopped, match="is not back"):
            await engine.play(jobs, total=8)
        provider.fault = lambda request: None
        await engine.play(jobs, total=8)
        assert len(store.recorded()) == 8
    assert provider.paid.total() == 8 * 4


@with_a_fake_clock
async def test_it_starts_only_the_groups_that_the_money_will_finish():
    provider = Provider()
    async with engine_on(provider, max_spend=0.003) as (engine, store):
        with pytest.raises(OutOfBudget):
            await engine.play(seeds_of(roster(), range(20)), total=80)
        assert len(store.recorded()) % 4 == 0
        assert provider.paid.total() == 4 * len(store.recorded())
        assert 0.003 / 2 < store.spent() <= 0.003
        assert store.spent() == pytest.approx((provider.paid.total() + provider.tests) * CALL_COST)


@with_a_fake_clock
async def test_jobs_that_the_supervisor_leaves_out_count_as_done():
    class FirstSeedOnly(Supervisor):
        def leaves_out(self, job):
            return job.seed_index > 0

    listener = Heard()
    async with engine_on(Provider(), listener=listener) as (engine, store):
        await engine.play(seeds_of(roster(), range(3)), total=12, supervisor=FirstSeedOnly())
        assert len(store.recorded()) == 4
    assert listener.progresses[-1].done == 12


@pytest.mark.parametrize(("seconds", "seeds"), [(6, 6), (36, 2)], ids=["quick", "over half the clock"])
@with_a_fake_clock
async def test_a_server_that_answers_one_call_at_a_time_causes_no_timeout(seconds, seeds):
    provider = Provider(seconds, slots=1)
    await play(provider, seeds=seeds)
    assert provider.paid.total() == seeds * 4 * 4
    assert provider.most_in_flight <= 6
    assert not any(seat["fallbacks"] for results in finished_matches("run") for seat in results["seats"])
