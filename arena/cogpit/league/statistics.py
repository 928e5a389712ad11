"""Intervals. Their unit is the seed, since the matches of one seed share their luck."""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

# With fewer seeds than this, skewed scores make a t-interval too narrow.
ROUGH_SEEDS = 30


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


def estimate(by_seed: Sequence[float]) -> Estimate:
    from scipy.special import stdtrit

    mean, count = fmean(by_seed), len(by_seed)
    if count < 2:
        return Estimate(mean, None, None)
    margin = float(stdtrit(count - 1, 0.975)) * math.sqrt(variance(by_seed) / count)
    return Estimate(mean, mean - margin, mean + margin)


def paired_difference(first: Sequence[float], second: Sequence[float]) -> Estimate:
    return estimate([one - other for one, other in zip(first, second, strict=True)])
