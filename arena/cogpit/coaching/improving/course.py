"""Runs an improvement: the search, and then a test of its best version against the original, on new seeds."""

import contextlib
import math
from collections.abc import Callable, Sequence
from functools import reduce
from statistics import fmean
from typing import Any, NamedTuple

from cogpit.coaching.improving.budget import (
    FEWEST_TEST_SEEDS,
    MOST_TEST_SEEDS,
    Amount,
    as_stored,
    cost_of_test_seed,
    flags_needed,
    no_room,
    set_aside,
    shortest_test,
    too_small_error,
)
from cogpit.coaching.improving.design import ORIGINAL, ImprovementDesign
from cogpit.coaching.improving.search import Search, Tools, Version, score_that_counts
from cogpit.coaching.improving.trials import SeatOutcome, TrialSeat, used_by
from cogpit.stats.comparison import verdict_of
from cogpit.stats.intervals import TAIL, estimate, looks_within, tail_at_look
from cogpit.stats.standings import Score, by_seed
from cogpit.store import SearchRecord, SearchTest
from cogpit_referee.errors import OutOfBudget, Stopped

# The seeds of the search have lower indexes than this.
FIRST_TEST_SEED = 1000


class Verdict(NamedTuple):
    """The outcome of one statistical test of a rewritten prompt against the original prompt."""

    # Which test it is, from 1.
    number: int
    version: Version
    seeds: int
    # The version's score minus the original's, in the form that a comparison gives.
    difference: dict[str, Any]
    used: Amount
    # In how many of their matches the version, and the original, had a fallback.
    fell_back: tuple[int, int]

    @property
    def won(self) -> bool:
        return bool(self.difference["better"] == self.version.player.name)


def level_of(number: int) -> float:
    """Returns the one-sided significance level of test `number`: 2.5% for test 1, and half as much for each next."""
    return float(TAIL / 2 ** (number - 1))


async def run_test(
    design: ImprovementDesign, tools: Tools, record: SearchRecord, version: Version, number: int
) -> Verdict:
    """Plays `version` of the prompt and the original on new seeds, as test `number` in `record` prescribes.

    It checks the scores after each batch of seeds, and stops early if either prompt is clearly better.
    """
    most_seeds = record.tests[number - 1].most_seeds
    first = FIRST_TEST_SEED + (number - 1) * MOST_TEST_SEEDS
    for seeds in looks_within(most_seeds):
        seats = [
            TrialSeat(index, partner, slot)
            for index in range(first, first + seeds)
            for partner in design.partners
            for slot in sorted(design.rated_slots(record.seed, index))
        ]
        own, original = await tools.play([version.player, design.original], seats)
        gains = [_gain(one, other) for one, other in zip(own, original, strict=True)]
        tail = tail_at_look(seeds, most_seeds, level_of(number))
        difference = _difference(gains, version.player.name, tail)
        if difference["better"]:
            break
    with_a_fallback = ({seat.seat.match for seat in side if seat.fell_back} for side in (own, original))
    version_failed, original_failed = map(len, with_a_fallback)
    return Verdict(
        number, version, seeds, difference, used_by(own + original), (version_failed, original_failed)
    )


def _gain(own: SeatOutcome, original: SeatOutcome) -> Score:
    return own.seat._replace(score=score_that_counts(own, original) - original.seat.score)


def _difference(gains: list[Score], name: str, tail: float) -> dict[str, Any]:
    def part(scores: list[Score]) -> dict[str, Any]:
        return verdict_of(estimate(by_seed(scores), tail, sides=1), name, ORIGINAL)

    def parts(key: Callable[[Score], str]) -> dict[str, Any]:
        groups = dict.fromkeys(map(key, gains))
        return {group: part([gain for gain in gains if key(gain) == group]) for group in groups}

    by_role, by_partner = parts(lambda gain: gain.role), parts(lambda gain: gain.partner)
    return {**part(gains), "by_role": by_role, "by_partner": by_partner}


class Course:
    """Searches for a better prompt and tests it. It repeats the recorded steps, then goes on within the budget."""

    def __init__(
        self,
        design: ImprovementDesign,
        record: SearchRecord,
        places: Sequence[TrialSeat],
        tools: Tools,
        limit_to: Callable[[Amount], None],
    ) -> None:
        """Prepares a search that scores prompts in the seats `places`. `limit_to` is its callback to cap spending."""
        self.search = Search(design, record, places, tools)
        self.verdicts: list[Verdict] = []
        self._design = design
        self._record = record
        self._tools = tools
        self._limit_to = limit_to

    @property
    def verdict(self) -> Verdict | None:
        """Returns the verdict of the latest test that was won, or else of the latest test, or else None."""
        return max(reversed(self.verdicts), key=lambda verdict: verdict.won, default=None)

    async def run(self, budget: Amount) -> None:
        """Searches for a better prompt, and tests the best against the original. Appends each result to `verdicts`.

        After a recorded test, it does new work only if the budget has grown. It raises a Mistake if the budget is too
        small for a test, and Stopped if it cannot finish.
        """
        self._limit_to(budget)
        await self.search.measure_original()
        if self._record.tests:
            await self._search(no_room, budget)
            for test in self._record.tests:
                await self._test(test)
            if not _has_grown_since(budget, self._record.tests[-1]):
                return
        tested = reduce(Amount.plus, (verdict.used for verdict in self.verdicts), Amount())
        used, seed = tested.plus(self.search.used), self._cost_of_test_seed(self.search.versions[0])
        reserve = set_aside(budget, used, seed)
        if reserve is None:
            raise too_small_error(budget, used, seed, tested_before=bool(self.verdicts))

        def for_the_search() -> Amount:
            """Returns the budget minus past tests and the next test's reserve, which grows with the cost of play."""
            least = shortest_test(self._cost_of_test_seed(self.search.best))
            return budget.minus(reserve.at_least(least)).minus(tested)

        await self._search(for_the_search, budget.minus(reserve))
        self._limit_to(budget)
        best = self.search.best
        if best.number and not any(
            verdict.won and verdict.version.number == best.number for verdict in self.verdicts
        ):
            await self._test(self._plan_test(best, budget, reserve, tested.plus(self.search.used)))

    async def _search(self, allowed: Callable[[], Amount], limit: Amount) -> None:
        self._limit_to(limit)
        with contextlib.suppress(OutOfBudget):
            await self.search.run(allowed)

    def _cost_of_test_seed(self, version: Version) -> Amount:
        played = [*version.played.values(), *self.search.versions[0].played.values()]
        return cost_of_test_seed(self._design.matches_per_test_seed, fmean(match.dollars for match in played))

    def _plan_test(self, version: Version, budget: Amount, reserve: Amount, used: Amount) -> SearchTest:
        seed = self._cost_of_test_seed(version)
        seeds = max(FEWEST_TEST_SEEDS, int(reserve.count_of(seed)))
        if not budget.covers(needed := used.plus(shortest_test(seed))):
            raise Stopped(
                f"too little of the budget is left to test version {version.number}. {flags_needed(needed, budget)}"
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
            f"at a one-sided significance level of {level_of(number):g}"
        )
        return test

    async def _test(self, test: SearchTest) -> None:
        version, number = self.search.versions[test.version], len(self.verdicts) + 1
        self.verdicts.append(await run_test(self._design, self._tools, self._record, version, number))


def _has_grown_since(budget: Amount, test: SearchTest) -> bool:
    """Returns whether either limit of the budget is higher than it was when that test began."""
    before = Amount(*(math.inf if limit is None else limit for limit in test.budget))
    return not before.covers(budget)
