"""Divides the budget of `improve` between the search and the test. The test's part is set aside first."""

import math
from typing import NamedTuple

from cogpit.limits import require_dollars, require_whole_number
from cogpit_referee.mistakes import Mistake

FEWEST_TEST_SEEDS, MOST_TEST_SEEDS = 5, 50
# The search scores every version on the same matches. Their number is chosen so that it can afford this many versions.
VERSIONS_AIMED_AT = 12
MOST_ROUNDS = 8
# Costs are multiplied by this, since a match may cost more than those before it.
MARGIN = 1.1


class Amount(NamedTuple):
    """A number of matches and a number of dollars, as a budget or as an amount that has been used."""

    matches: float = 0
    dollars: float = 0

    def plus(self, other: "Amount") -> "Amount":
        return Amount(self.matches + other.matches, self.dollars + other.dollars)

    def minus(self, other: "Amount") -> "Amount":
        """Returns this amount minus the other. An infinite limit stays infinite."""
        pairs = zip(self, other, strict=True)
        return Amount(*(have if math.isinf(have) else have - taken for have, taken in pairs))

    def times(self, factor: float) -> "Amount":
        return Amount(self.matches * factor, self.dollars * factor)

    def at_least(self, other: "Amount") -> "Amount":
        """Returns the larger number of matches and the larger number of dollars of the two amounts."""
        return Amount(*map(max, self, other))

    def covers(self, other: "Amount") -> bool:
        return self.matches >= other.matches and self.dollars >= other.dollars

    def count_of(self, other: "Amount") -> float:
        """Returns how many whole times `other` fits into this amount, in both matches and dollars, or infinity."""
        times = [have / needed for have, needed in zip(self, other, strict=True) if needed]
        return fewest if math.isinf(fewest := min(times)) else math.floor(fewest + 1e-9)


def as_stored(budget: Amount) -> tuple[float | None, float | None]:
    """Returns the limits on matches and dollars with None for no limit, since JSON has no infinity."""
    matches, dollars = (None if math.isinf(limit) else limit for limit in budget)
    return matches, dollars


def no_room() -> Amount:
    """Returns a budget of zero, with which a search for a better prompt only repeats its recorded steps."""
    return Amount()


def budget_of(max_matches: int | None, max_spend: float | None) -> Amount:
    if max_matches is None and max_spend is None:
        raise Mistake("improve needs a limit: give --max-spend USD, or --max-matches N, or both")
    require_dollars(max_spend)
    matches = math.inf if max_matches is None else require_whole_number("--max-matches", max_matches, 0)
    return Amount(matches, math.inf if max_spend is None else max_spend)


def cost_of_test_seed(matches_per_seed: int, dollars_per_match: float) -> Amount:
    """Returns the matches and dollars that two prompts need to play `matches_per_seed` each. Dollars get 10% extra."""
    return Amount(1, MARGIN * dollars_per_match).times(2 * matches_per_seed)


def shortest_test(seed: Amount) -> Amount:
    return seed.times(FEWEST_TEST_SEEDS)


def set_aside(budget: Amount, used: Amount, seed: Amount) -> Amount | None:
    """Returns the budget to reserve for testing a new prompt against the original. `seed` is the cost of one test seed.

    It reserves half of what is left, but at least five seeds' worth, and the matches of at most 50 whole seeds.
    It returns None if five seeds cost more than what is left, or more than half of the whole budget.
    """
    left, least = budget.minus(used), shortest_test(seed)
    if not (budget.times(0.5).covers(least) and left.covers(least)):
        return None
    matches, dollars = left.times(0.5).at_least(least)
    seeds = min(MOST_TEST_SEEDS, Amount(matches, math.inf).count_of(Amount(seed.matches, 0)))
    return Amount(seeds * seed.matches, dollars)


def too_small_error(budget: Amount, used: Amount, seed: Amount, *, tested_before: bool = False) -> Mistake:
    """Returns an error that says what budget is needed to test a new prompt. `seed` is the cost of one test seed."""
    least = shortest_test(seed)
    needed = least.times(2).at_least(used.plus(least))
    wanted, ending = (
        ("another test", ". The earlier verdict still applies") if tested_before else ("a verdict", "")
    )
    return Mistake(
        f"the budget is too small for {wanted}. A test needs at least {FEWEST_TEST_SEEDS} seeds, and may use at "
        f"most half of the budget. {flags_needed(needed, budget)}{ending}"
    )


def flags_needed(needed: Amount, budget: Amount) -> str:
    """Returns a sentence that gives the flags, with values, that would raise the budget to `needed`."""
    flags = []
    if budget.matches < needed.matches:
        flags.append(f"--max-matches {needed.matches:.0f}")
    if budget.dollars < needed.dollars:
        flags.append(f"--max-spend {math.ceil(100 * needed.dollars) / 100:.2f}")
    return f"The smallest budget that is enough is {' '.join(flags)}"


def rounds_for(search: Amount, seed: Amount) -> int:
    """Returns how often (1 to 8) each of 12 prompts can play every role with every partner on the budget `search`.

    `seed` is what it costs for two prompts to do that once, including a 10% margin.
    """
    return int(max(1, min(MOST_ROUNDS, search.count_of(seed.times(VERSIONS_AIMED_AT / 2 / MARGIN)))))
