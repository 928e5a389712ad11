"""The test that decides: one version against the original, on seeds that nothing has been played on."""

import contextlib
import math
from collections.abc import Callable, Sequence
from functools import reduce
from statistics import fmean
from typing import Any, NamedTuple

from cogpit.coaching.improving.budget import (
    FEWEST_TEST_SEEDS,
    MOST_TEST_SEEDS,
    Use,
    as_stored,
    how_to_reach,
    no_room,
    seed_of_test,
    set_aside,
    shortest_test,
    too_small,
)
from cogpit.coaching.improving.design import ORIGINAL, ImprovementDesign
from cogpit.coaching.improving.search import Search, Tools, Version, score_that_counts
from cogpit.coaching.improving.trials import Played, TrialSeat
from cogpit.stats.comparison import verdict_of
from cogpit.stats.intervals import TAIL, estimate, looks_within, tail_at_look
from cogpit.stats.standings import Score, by_seed
from cogpit.store import SearchRecord, SearchTest
from cogpit_referee.errors import OutOfBudget, Stopped

# The seeds of the search have lower indexes than this.
FIRST_TEST_SEED = 1000


class Verdict(NamedTuple):
    # Which test it is, from 1.
    number: int
    version: Version
    seeds: int
    # The version less the original, as a comparison gives it.
    difference: dict[str, Any]
    used: Use
    # In how many of their matches the version, and the original, had a fallback.
    fell_back: tuple[int, int]

    @property
    def won(self) -> bool:
        return bool(self.difference["better"] == self.version.player.name)


def level_of(number: int) -> float:
    """One-sided. Each test gets half that of the one before, so all together err less than 5% of the time."""
    return float(TAIL / 2 ** (number - 1))


async def put_to_test(
    design: ImprovementDesign, tools: Tools, record: SearchRecord, version: Version, number: int
) -> Verdict:
    """The test of that number on record. It stops at the first look at which either is clearly better."""
    most_seeds = record.tests[number - 1].most_seeds
    first = FIRST_TEST_SEED + (number - 1) * MOST_TEST_SEEDS
    partners = list(filter(None, design.partners))
    for seeds in looks_within(most_seeds):
        places = [
            TrialSeat(index, partner, slot)
            for index in range(first, first + seeds)
            for partner in partners
            for slot in sorted(design.rated_slots(record.seed, index))
        ]
        own, original = await tools.play([version.player, design.original], places)
        gains = [_gain(one, other) for one, other in zip(own, original, strict=True)]
        difference = _difference(
            gains, version.player.name, tail_at_look(seeds, most_seeds, level_of(number))
        )
        if difference["better"]:
            break
    used = Use(2 * len(places), math.fsum(each.dollars for each in own + original))
    fell_back = sum(each.fell_back for each in own), sum(each.fell_back for each in original)
    return Verdict(number, version, seeds, difference, used, fell_back)


def _gain(own: Played, original: Played) -> Score:
    return own.seat._replace(score=score_that_counts(own, original) - original.seat.score)


def _difference(gains: list[Score], name: str, tail: float) -> dict[str, Any]:
    def part(scores: list[Score]) -> dict[str, Any]:
        return verdict_of(estimate(by_seed(scores), tail), name, ORIGINAL)

    def parts(key: Callable[[Score], str]) -> dict[str, Any]:
        return {
            each: part([gain for gain in gains if key(gain) == each])
            for each in dict.fromkeys(map(key, gains))
        }

    return {
        **part(gains),
        "by_role": parts(lambda gain: gain.role),
        "by_partner": parts(lambda gain: gain.partner),
    }


class Course:
    """Goes through the recorded search and tests again, and then on as far as the budget allows."""

    def __init__(
        self,
        design: ImprovementDesign,
        record: SearchRecord,
        places: Sequence[TrialSeat],
        tools: Tools,
        limit_to: Callable[[Use], None],
    ) -> None:
        """`limit_to` sets what all runs together may never pass."""
        self.search = Search(design, record, places, tools)
        self.verdicts: list[Verdict] = []
        self._design = design
        self._record = record
        self._tools = tools
        self._limit_to = limit_to

    @property
    def verdict(self) -> Verdict | None:
        """The latest. But a gain that has been shown stands until another is."""
        return max(reversed(self.verdicts), key=lambda each: each.won, default=None)

    async def run(self, budget: Use) -> None:
        """Raises Stopped if it cannot go on for now."""
        self._limit_to(budget)
        await self.search.measure_original()
        if self._record.tests:
            await self._search(no_room, budget)
            for test in self._record.tests:
                await self._test(test)
            if not _is_larger(budget, self._record.tests[-1]):
                return
        tested = reduce(Use.plus, (each.used for each in self.verdicts), Use())
        used, seed = tested.plus(self.search.used), self._seed_for(self.search.versions[0])
        reserve = set_aside(budget, used, seed)
        if reserve is None:
            raise too_small(budget, used, seed, tested_before=bool(self.verdicts))

        def for_the_search() -> Use:
            """The reserve is at the original's price, and the best version so far may be dearer to test."""
            least = shortest_test(self._seed_for(self.search.best))
            return budget.less(reserve.or_more(least)).less(tested)

        await self._search(for_the_search, budget.less(reserve))
        self._limit_to(budget)
        best = self.search.best
        if best.number and not any(each.won and each.version.number == best.number for each in self.verdicts):
            await self._test(self._plan_test(best, budget, reserve, tested.plus(self.search.used)))

    async def _search(self, allowed: Callable[[], Use], limit: Use) -> None:
        self._limit_to(limit)
        with contextlib.suppress(OutOfBudget):
            await self.search.run(allowed)

    def _seed_for(self, version: Version) -> Use:
        both = [each.dollars for side in (version, self.search.versions[0]) for each in side.played.values()]
        return seed_of_test(self._design.matches_per_seed, fmean(both))

    def _plan_test(self, version: Version, budget: Use, reserve: Use, used: Use) -> SearchTest:
        seed = self._seed_for(version)
        seeds = max(FEWEST_TEST_SEEDS, int(reserve.holds(seed)))
        if not budget.covers(needed := used.plus(shortest_test(seed))):
            raise Stopped(
                f"too little of the budget is left to test version {version.number}. {how_to_reach(needed, budget)}"
            )
        proposals = len(self._record.proposals)
        test = SearchTest(
            budget=as_stored(budget), version=version.number, most_seeds=seeds, proposals=proposals
        )
        self._record.tests.append(test)
        self._tools.save()
        number = len(self._record.tests)
        self._tools.listener.note(
            f"test {number}: version {version.number} against the original, on up to {seeds} new seeds, "
            f"at a one-sided level of {level_of(number):g}"
        )
        return test

    async def _test(self, test: SearchTest) -> None:
        version, number = self.search.versions[test.version], len(self.verdicts) + 1
        self.verdicts.append(await put_to_test(self._design, self._tools, self._record, version, number))


def _is_larger(budget: Use, test: SearchTest) -> bool:
    """Than the budget under which that test was begun."""
    before = Use(*(math.inf if limit is None else limit for limit in test.budget))
    return not before.covers(budget)
