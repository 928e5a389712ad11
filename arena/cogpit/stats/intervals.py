"""Confidence intervals, early stopping and ranks. One seed is one sample, since its matches share their luck."""

import bisect
import math
from collections.abc import Iterator, Sequence
from functools import cache
from statistics import NormalDist, fmean, variance
from typing import Any, NamedTuple

# With fewer seeds than this, skewed scores make a t-interval too narrow.
ROUGH_SEEDS = 30
# The probability that a 95% interval leaves out on each side.
TAIL = 0.025
# The level of the sign test for values that all agree. Looking again as seeds are added gives no second chance of that.
TIE_LEVEL = 0.05
SEEDS_PER_LOOK = 5
MOST_LOOKS = 5
# This many players at a time are tested against all the others, which keeps the arrays small.
ROWS_AT_ONCE = 32


class Estimate(NamedTuple):
    """A mean and its confidence interval. `low` and `high` are None if the values are too few for an interval."""

    mean: float
    low: float | None
    high: float | None

    @property
    def sign(self) -> int:
        """Returns 1 if the whole interval is above zero, -1 if it is all below zero, and otherwise 0."""
        if self.low is None or self.high is None:
            return 0
        return (self.low > 0) - (self.high < 0)

    def within(self, least: float, most: float) -> "Estimate":
        """Returns this estimate with its interval cut to the possible values. That does not lower its confidence."""
        if self.low is None or self.high is None:
            return self
        return Estimate(self.mean, max(self.low, least), min(self.high, most))


def estimate(
    values: Sequence[float], tail: float = TAIL, *, claims: int = 1, sides: int = 2, are_copies: bool = False
) -> Estimate:
    """Returns the mean with a t-interval that leaves out `tail / claims` on each side (Bonferroni's correction).

    There is no interval for a single value. Nor is there for values that are all equal, if they are too few to pass a
    sign test with that many `sides`, or if `are_copies` says that they may be repeats of one deterministic match.
    """
    from scipy.special import stdtrit

    mean, count = fmean(values), len(values)
    may_be_luck = are_copies or sides * _chance_of_a_tie(count) > TIE_LEVEL / claims
    if count < 2 or (may_be_luck and _all_agree(min(values), max(values))):
        return Estimate(mean, None, None)
    margin = float(stdtrit(count - 1, 1 - tail / claims)) * math.sqrt(variance(values) / count)
    return Estimate(mean, mean - margin, mean + margin)


def _all_agree(lowest: Any, highest: Any) -> Any:
    """Returns whether values with that lowest and highest differ only by rounding. It takes numbers or arrays."""
    return highest - lowest <= 1e-9 * abs(highest)


def _chance_of_a_tie(count: int) -> float:
    """Returns 0.5 ** count: the chance that one given player wins all `count` seeds if neither is better."""
    return 0.5**count


def paired_difference(first: Sequence[float], second: Sequence[float], tail: float = TAIL) -> Estimate:
    return estimate([one - other for one, other in zip(first, second, strict=True)], tail)


def looks_within(seeds: int) -> list[int]:
    """Returns up to five evenly spaced seed counts, ending with `seeds`, at which to check for a clear winner."""
    count = max(1, min(MOST_LOOKS, seeds // SEEDS_PER_LOOK))
    return [math.ceil(seeds * look / count) for look in range(1, count + 1)]


def tail_at_look(seeds: int, most_seeds: int, tail: float = TAIL) -> float:
    """Returns the tail probability for an interval after `seeds` of `most_seeds`, in a test that may stop early.

    All the interim checks together err with probability `tail`, so the interval holds wherever the test stops. This
    is O'Brien and Fleming's design, in which a check must pass z x sqrt(all seeds / seeds so far).
    """
    bound = _last_bound(len(looks_within(most_seeds)), tail) * math.sqrt(most_seeds / seeds)
    return max(1e-15, NormalDist().cdf(-bound))


@cache
def _last_bound(looks: int, tail: float) -> float:
    """Returns O'Brien and Fleming's critical z, rounded, for the last of `looks` equally spaced significance checks."""
    from scipy.optimize import brentq

    if looks == 1:
        return round(-NormalDist().inv_cdf(tail), 5)
    return round(float(brentq(lambda z: _chance_of_passing(z * math.sqrt(looks), looks) - tail, 1, 20)), 3)


def _chance_of_passing(level: float, steps: int) -> float:
    """Returns the probability that a random walk of `steps` standard normal steps is ever above `level`."""
    import numpy as np
    from scipy.special import ndtr

    edges, width = np.linspace(-12, level, 801, retstep=True)
    positions = edges[:-1] + width / 2
    moves = width * np.exp(-((positions[:, None] - positions) ** 2) / 2) / math.sqrt(2 * math.pi)
    # The probability of each position, over the walks that have not yet passed the level.
    chances, passed = width * np.exp(-(positions**2) / 2) / math.sqrt(2 * math.pi), float(ndtr(-level))
    for _ in range(steps - 1):
        passed += float(chances @ ndtr(positions - level))
        chances = moves @ chances
    return passed


def ranks_of(results: Sequence[float]) -> list[int]:
    """Returns the rank of each result, where the highest has rank 1. Equal results share a rank, as in 1, 2, 2, 4."""
    ascending = sorted(results)
    return [1 + len(results) - bisect.bisect_right(ascending, result) for result in results]


def is_clearly_ahead(first: Sequence[float], second: Sequence[float], tail: float = TAIL) -> bool:
    """Returns whether a paired t-test at the one-sided level `tail` finds the first scores higher than the second."""
    return paired_difference(first, second, tail).sign > 0


def rank_ranges(by_seed: Sequence[Sequence[float]], error: float) -> list[tuple[int, int]]:
    """Returns the best and the worst rank that each player could truly have, given each one's scores by seed.

    `error` is the probability that any of the ranges is wrong. Every pair has a paired t-test, and Holm's method
    corrects for their number. A player then ranks behind those who beat it, and ahead of those whom it beats.
    """
    import numpy as np
    from scipy.special import stdtrit

    count = len(by_seed)
    if count < 2 or len(by_seed[0]) < 2:
        return [(1, count)] * count
    scores, pairs = np.array(by_seed, float), count * (count - 1) // 2
    seeds = scores.shape[1]

    def bound_after(passed: int) -> float:
        """Returns the size of t that a pair must reach once so many pairs have passed."""
        return -float(stdtrit(seeds - 1, error / max(1, pairs - passed) / 2))

    # Holm's method passes every pair at the strictest bound, and none below the loosest. Only the rest are kept.
    strictest, loosest = bound_after(0), bound_after(pairs)
    wins, losses, doubtful = np.zeros(count, int), np.zeros(count, int), []
    for first, t_values in _paired_t_values(scores):
        is_sure = t_values >= strictest
        wins[first : first + len(is_sure)] = is_sure.sum(axis=1)
        losses += is_sure.sum(axis=0)
        places = np.flatnonzero((t_values >= loosest) & ~is_sure)
        doubtful.append((t_values.ravel()[places], (places + first * count).astype(np.uint32)))
    t_values, places = map(np.concatenate, zip(*doubtful, strict=True))
    # Each pair that passes loosens the bound for the others, until no more pass.
    bound = strictest
    while (looser := bound_after(int(wins.sum() + np.count_nonzero(t_values >= bound)))) < bound:
        bound = looser
    winners, losers = np.divmod(places[t_values >= bound], count)
    wins += np.bincount(winners, minlength=count)
    losses += np.bincount(losers, minlength=count)
    return list(zip((1 + losses).tolist(), (count - wins).tolist(), strict=True))


def _paired_t_values(scores: Any) -> Iterator[tuple[int, Any]]:
    """Yields the t-value of each player against each other one, a few rows at a time, with the first row's index.

    Each row of `scores` has one player's scores by seed. The variances of all the differences follow from one
    product of matrices, which is what makes thousands of players affordable.
    """
    import numpy as np

    count, seeds = scores.shape
    # The luck that all share in a seed is in no difference. Taking it out keeps the product accurate.
    own = scores - np.median(scores, axis=0)
    means = own.mean(axis=1)
    deviations = own - means[:, None]
    squares = (deviations**2).sum(axis=1)
    # Players with the very same scores have the same number here. Their t-value is 0.
    kinds = np.unique(scores, axis=0, return_inverse=True)[1].ravel()
    for first in range(0, count, ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        both = squares[rows, None] + squares
        spread = both - 2 * deviations[rows] @ deviations.T
        with np.errstate(divide="ignore", invalid="ignore"):
            t_values = (means[rows, None] - means) * np.sqrt(seeds * (seeds - 1) / spread)
        # Where two players' scores move almost as one, the product is too rough, and their differences are needed.
        are_alike = spread <= 1e-6 * (both + np.abs(scores).max() ** 2 * 1e-6)
        t_values[are_alike] = 0
        ones, others = np.nonzero(are_alike & (kinds[rows, None] != kinds))
        t_values[ones, others] = _t_values_of(scores[first + ones] - scores[others])
        yield first, t_values


def _t_values_of(differences: Any) -> Any:
    """Returns the t-value of each row of differences by seed. If they all agree, it is as telling as a sign test."""
    import numpy as np
    from scipy.special import stdtrit

    seeds = differences.shape[1]
    means, errors = differences.mean(axis=1), differences.std(axis=1, ddof=1) / seeds**0.5
    of_a_tie = -stdtrit(seeds - 1, max(1e-300, _chance_of_a_tie(seeds)))
    with np.errstate(divide="ignore", invalid="ignore"):
        are_tied = _all_agree(differences.min(axis=1), differences.max(axis=1))
        return np.where(are_tied, np.sign(means) * of_a_tie, means / errors)
