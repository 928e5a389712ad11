"""The course of an improvement: what is on record, then a search, then a test, each within its part of the budget."""

import contextlib
import math
from collections.abc import Callable, Sequence
from functools import reduce
from statistics import fmean

from cogpit.coaching.improving.budget import (
    FEWEST_TEST_SEEDS,
    Use,
    as_stored,
    how_to_reach,
    no_room,
    seed_of_test,
    set_aside,
    shortest_test,
    too_small,
)
from cogpit.coaching.improving.search import Search, Tools
from cogpit.coaching.improving.terms import Terms
from cogpit.coaching.improving.trials import TrialSeat
from cogpit.coaching.improving.verdict import Verdict, level_of, put_to_test
from cogpit.coaching.improving.versions import Version
from cogpit.store import SearchRecord, SearchTest
from cogpit_referee.errors import OutOfBudget, Stopped


class Course:
    """Goes through the recorded search and tests again, and then on as far as the budget allows."""

    def __init__(
        self,
        terms: Terms,
        record: SearchRecord,
        places: Sequence[TrialSeat],
        tools: Tools,
        limit_to: Callable[[Use], None],
    ) -> None:
        """`limit_to` sets what all runs together may never pass."""
        self.search = Search(terms, record, places, tools)
        self.verdicts: list[Verdict] = []
        self._terms = terms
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
        return seed_of_test(self._terms.matches_per_seed, fmean(both))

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
        self.verdicts.append(await put_to_test(self._terms, self._tools, self._record, version, number))


def _is_larger(budget: Use, test: SearchTest) -> bool:
    """Than the budget under which that test was begun."""
    before = Use(*(math.inf if limit is None else limit for limit in test.budget))
    return not before.covers(budget)
