"""Intervals. Their unit is the seed, since the matches of one seed share their luck."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, variance
from typing import NamedTuple

# With fewer seeds than this, skewed scores make a t-interval too narrow.
ROUGH_SEEDS = 30
# The chance that a 95% interval leaves out on each side.
TAIL = 0.025
SEEDS_PER_LOOK = 5
# By the number of equally spaced looks, the z that the last must pass if all together are to err 5% of the time.
# They are the constants of O'Brien and Fleming's design, which asks for z x sqrt(all seeds / seeds so far).
_LAST_BOUND = {1: 1.95996, 2: 1.977, 3: 2.004, 4: 2.024, 5: 2.040}


class Estimate(NamedTuple):
    """A mean, and its 95% interval if there are two values or more."""

    mean: float
    low: float | None
    high: float | None

    @property
    def sign(self) -> int:
        """1 or -1 if the interval lies wholly on that side of zero, or else 0."""
        if self.low is None or self.high is None:
            return 0
        return (self.low > 0) - (self.high < 0)


def estimate(by_seed: Sequence[float], tail: float = TAIL) -> Estimate:
    from scipy.special import stdtrit

    mean, count = fmean(by_seed), len(by_seed)
    if count < 2:
        return Estimate(mean, None, None)
    margin = float(stdtrit(count - 1, 1 - tail)) * math.sqrt(variance(by_seed) / count)
    return Estimate(mean, mean - margin, mean + margin)


def paired_difference(first: Sequence[float], second: Sequence[float], tail: float = TAIL) -> Estimate:
    return estimate([one - other for one, other in zip(first, second, strict=True)], tail)


def looks_within(seeds: int) -> list[int]:
    """After how many seeds a comparison that may stop early looks at its result."""
    count = max(1, min(max(_LAST_BOUND), seeds // SEEDS_PER_LOOK))
    return [math.ceil(seeds * look / count) for look in range(1, count + 1)]


def tail_at_look(seeds: int, most_seeds: int) -> float:
    """The tail with which the intervals of all looks hold the truth together, so at whichever it stops."""
    bound = _LAST_BOUND[len(looks_within(most_seeds))] * math.sqrt(most_seeds / seeds)
    return max(1e-15, NormalDist().cdf(-bound))
