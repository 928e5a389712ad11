"""Shares a budget between the search and the test. The test's part is set aside first."""

import math
from typing import NamedTuple

from cogpit.limits import require_dollars, require_whole_number
from cogpit_referee.mistakes import Mistake

FEWEST_TEST_SEEDS, MOST_TEST_SEEDS = 5, 50
# The search scores each version on the same matches. It takes so few that it could afford this many versions.
VERSIONS_AIMED_AT = 12
MOST_ROUNDS = 8
# Room for a match to cost more than those before it.
MARGIN = 1.1


class Use(NamedTuple):
    """An amount of both things that can be limited."""

    matches: float = 0
    dollars: float = 0

    def plus(self, other: "Use") -> "Use":
        return Use(self.matches + other.matches, self.dollars + other.dollars)

    def less(self, other: "Use") -> "Use":
        """What is unlimited stays so."""
        return Use(
            *(have if math.isinf(have) else have - each for have, each in zip(self, other, strict=True))
        )

    def times(self, factor: float) -> "Use":
        return Use(self.matches * factor, self.dollars * factor)

    def or_more(self, other: "Use") -> "Use":
        """The larger amount of each."""
        return Use(*map(max, self, other))

    def covers(self, other: "Use") -> bool:
        return self.matches >= other.matches and self.dollars >= other.dollars

    def holds(self, other: "Use") -> float:
        """How many whole times."""
        times = [have / each for have, each in zip(self, other, strict=True) if each]
        return fewest if math.isinf(fewest := min(times)) else math.floor(fewest + 1e-9)


def as_stored(budget: Use) -> tuple[float | None, float | None]:
    """JSON has no infinity."""
    matches, dollars = (None if math.isinf(limit) else limit for limit in budget)
    return matches, dollars


def no_room() -> Use:
    """For a search that is to go through what is on record, and no further."""
    return Use()


def budget_of(max_matches: int | None, max_spend: float | None) -> Use:
    if max_matches is None and max_spend is None:
        raise Mistake("improve needs a limit: give --max-spend USD, or --max-matches N, or both")
    require_dollars(max_spend)
    matches = math.inf if max_matches is None else require_whole_number("--max-matches", max_matches, 0)
    return Use(matches, math.inf if max_spend is None else max_spend)


def seed_of_test(matches_per_seed: int, dollars_per_match: float) -> Use:
    """What one seed takes, on which two versions play the whole panel."""
    return Use(1, MARGIN * dollars_per_match).times(2 * matches_per_seed)


def shortest_test(seed: Use) -> Use:
    return seed.times(FEWEST_TEST_SEEDS)


def set_aside(budget: Use, used: Use, seed: Use) -> Use | None:
    """For the next test: half of what is left, and never over half of all. None if that is too little."""
    left, least = budget.less(used), shortest_test(seed)
    if not (budget.times(0.5).covers(least) and left.covers(least)):
        return None
    matches, dollars = left.times(0.5).or_more(least)
    seeds = min(MOST_TEST_SEEDS, Use(matches, math.inf).holds(Use(seed.matches, 0)))
    return Use(seeds * seed.matches, dollars)


def too_small(budget: Use, used: Use, seed: Use, *, tested_before: bool = False) -> Mistake:
    """The error to raise, which names the least budget that would do."""
    least = shortest_test(seed)
    needed = least.times(2).or_more(used.plus(least))
    wanted, ending = ("another test", ". The earlier verdict stands") if tested_before else ("a verdict", "")
    return Mistake(
        f"that budget is too small for {wanted}, which takes {FEWEST_TEST_SEEDS} seeds or more and half of the "
        f"budget at most. {how_to_reach(needed, budget)}{ending}"
    )


def how_to_reach(needed: Use, budget: Use) -> str:
    """It names the limits that are too low."""
    flags = []
    if budget.matches < needed.matches:
        flags.append(f"--max-matches {needed.matches:.0f}")
    if budget.dollars < needed.dollars:
        flags.append(f"--max-spend {math.ceil(100 * needed.dollars) / 100:.2f}")
    return f"The least that would do is {' '.join(flags)}"


def rounds_for(search: Use, seed: Use) -> int:
    """On how many rounds each version is scored. A round has one match for each role and partner."""
    return int(max(1, min(MOST_ROUNDS, search.holds(seed.times(VERSIONS_AIMED_AT / 2 / MARGIN)))))
