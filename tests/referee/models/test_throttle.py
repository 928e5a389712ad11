"""How many calls a model is sent, and how fast, against services that are simulated on a fake clock."""

import asyncio
import random
from collections import deque

import pytest

from cogpit_referee.models import ModelTable, Outcome, Trouble
from cogpit_referee.models.service.concurrency import WIDEST
from cogpit_referee.models.service.throttle import Throttle
from support.fake_clock import JumpingLoop

CLOCK = 60


class Simulated:
    """`slots(now)` calls are served at once, and the rest queue. `refuses(self, now)` gives an Outcome, or None."""

    def __init__(self, seconds, *, slots=lambda now: 10**6, refuses=lambda service, now: None):
        self.seconds, self.slots, self.refuses = seconds, slots, refuses
        self.taken, self.widths, self.latencies, self.refusals = [], [], [], []
        self.in_flight = self._serving = 0
        self._queue = deque()

    async def call(self, loop):
        await asyncio.sleep(0.01)
        if refusal := self.refuses(self, loop.time()):
            self.refusals.append(loop.time())
            return refusal
        self.taken.append(began := loop.time())
        self.in_flight += 1
        self.widths.append((began, self.in_flight))
        self._queue.append(turn := loop.create_future())
        self._serve(loop)
        await turn
        await asyncio.sleep(self.seconds())
        self._serving -= 1
        self.in_flight -= 1
        self._serve(loop)
        self.latencies.append(loop.time() - began)
        return Outcome(200)

    def _serve(self, loop):
        while self._queue and self._serving < self.slots(loop.time()):
            self._serving += 1
            self._queue.popleft().set_result(None)

    def rate(self, start, end):
        return sum(start <= when < end for when in self.taken) / (end - start)

    def widest(self, start=0):
        return max(width for when, width in self.widths if when >= start)


def drive(service, seconds):
    """More callers than the window will ever take, each calling again and again."""

    async def caller(throttle, loop):
        while loop.time() < seconds:
            async with throttle.permit() as permit:
                if loop.time() >= seconds:
                    return
                outcome = await service.call(loop)
                if outcome.trouble:
                    throttle.failed(permit, outcome)
                else:
                    throttle.answered(permit, loop.time() - permit.sent_at, CLOCK)
            await asyncio.sleep(outcome.retry_after)

    async def callers():
        throttle, loop = Throttle(ModelTable()["claude-haiku-5-5"]), asyncio.get_running_loop()
        await asyncio.gather(*(caller(throttle, loop) for _ in range(WIDEST + 10)))

    with asyncio.Runner(loop_factory=JumpingLoop) as runner:
        runner.run(callers())
    return service


def noisy(median, seed, spread=0.5):
    dice = random.Random(seed)
    return lambda: median * dice.lognormvariate(0, spread)


def limited_to(calls, seconds):
    """In any stretch of so many seconds."""

    def refuses(service, now):
        if len(service.taken) >= calls and (wait := service.taken[-calls] + seconds - now) > 0:
            return Outcome(429, trouble=Trouble.RATE_LIMIT, retry_after=-(-wait // 1))
        return None

    return refuses


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_it_widens_all_the_way_for_a_service_that_keeps_up_however_its_latency_varies(seed):
    service = drive(Simulated(noisy(5, seed)), 400)
    assert service.widest() == WIDEST
    assert service.rate(300, 400) > 0.8 * WIDEST / 5.7


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("slots", [1, 4])
def test_a_server_with_few_slots_is_kept_busy_and_never_swamped(slots, seed):
    service = drive(Simulated(noisy(5, seed, 0.2), slots=lambda now: slots), 3000)
    assert service.widest() <= 8 * slots
    assert max(service.latencies) < 0.7 * CLOCK
    assert service.rate(500, 3000) > 0.9 * slots / 5.1


def test_it_narrows_when_a_service_slows_under_load_and_not_when_it_is_slow_at_any_load():
    shrinking = drive(Simulated(lambda: 1, slots=lambda now: 64 if now < 60 else 4), 400)
    assert shrinking.widest() >= 64
    assert shrinking.widest(300) <= 4 * CLOCK / 3 + 4
    slowing = Simulated(lambda: 1 if len(slowing.taken) < 3000 else 4)
    assert drive(slowing, 120).rate(80, 120) > 0.9 * WIDEST / 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("calls", "seconds", "latency"), [(30, 1, 0.25), (30, 1, 1), (8, 1, 0.05), (50, 60, 2), (1000, 60, 3)]
)
def test_it_uses_most_of_a_rate_limit_and_is_seldom_refused(calls, seconds, latency):
    length = 100 * max(1, seconds / 6)
    service = drive(Simulated(noisy(latency, 1, 0.2), refuses=limited_to(calls, seconds)), length)
    assert service.rate(length * 0.3, length * 0.9) > 0.85 * calls / seconds
    assert len(service.refusals) < WIDEST + 0.15 * len(service.taken)


def test_an_overloaded_service_is_sent_about_what_it_takes():
    def refuses(service, now):
        return Outcome(529, trouble=Trouble.OUTAGE) if service.in_flight >= 20 else None

    service = drive(Simulated(noisy(2, 1, 0.2), refuses=refuses), 400)
    assert service.rate(100, 400) > 0.6 * 20 / 2
    assert len(service.refusals) < 0.15 * len(service.taken)


@pytest.mark.slow
@pytest.mark.parametrize("status", [429, 529])
def test_a_service_that_is_down_is_tried_now_and_then_and_is_soon_in_full_use_again(status):
    def refuses(service, now):
        return (
            Outcome(status, trouble=Trouble.RATE_LIMIT if status == 429 else Trouble.OUTAGE)
            if 40 < now < 100
            else None
        )

    service = drive(Simulated(noisy(1, 1, 0.2), refuses=refuses), 160)
    assert sum(when > 42 for when in service.refusals) < 50
    assert service.rate(130, 160) > 0.9 * service.rate(30, 40)


class RemembersPrompts:
    """A server whose slots each remember the last match that they served. A call of any other match takes longer."""

    def __init__(self, slots, dice):
        self.free, self.dice = [None] * slots, dice
        self._room = asyncio.Semaphore(slots)

    async def call(self, match):
        async with self._room:
            is_cached = match in self.free
            self.free.pop(self.free.index(match) if is_cached else 0)
            await asyncio.sleep(working := 6 * self.dice.lognormvariate(0, 0.3) + (0 if is_cached else 12))
            self.free.append(match)
        return working


def calls_a_minute(server, matches, weeks):
    async def match(throttle, loop, name):
        for _ in range(weeks):
            async with throttle.permit(match=name) as permit:
                working = await server.call(name)
                throttle.answered(permit, loop.time() - permit.sent_at, 300, working)
            await asyncio.sleep(0.05)

    async def all_matches():
        throttle, loop = Throttle(ModelTable()["claude-haiku-5-5"]), asyncio.get_running_loop()
        began = loop.time()
        await asyncio.gather(*(match(throttle, loop, f"match {number}") for number in range(matches)))
        return 60 * matches * weeks / (loop.time() - began)

    with asyncio.Runner(loop_factory=JumpingLoop) as runner:
        return runner.run(all_matches())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("slots", [1, 2, 4])
def test_matches_on_a_server_with_few_slots_keep_most_of_the_pace_of_one_match_for_each_slot(slots, seed):
    alone = calls_a_minute(RemembersPrompts(1, random.Random(seed)), 1, 360)
    together = calls_a_minute(RemembersPrompts(slots, random.Random(seed)), 8 * slots, 36)
    assert together > 0.8 * slots * alone
