"""The kinds of demand that are drawn afresh each week. The referee draws from them, and `optimum` plans by them."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from cogpit_proto.games.bullwhip import MAX_ORDER

FORMS = {"uniform": "uniform:LOW,HIGH", "poisson": "poisson:MEAN", "normal": "normal:MEAN,SD"}


class Distribution(NamedTuple):
    """As in `normal:10,2`."""

    name: str
    figures: tuple[float, ...]

    def __str__(self) -> str:
        return f"{self.name}:{','.join(f'{figure:.10g}' for figure in self.figures)}"

    def chances(self) -> list[float]:
        """Of each number of units from 0. Demand is rounded, and is never below 0 or over MAX_ORDER."""
        return _chances(self)


def distribution_of(demand: str) -> Distribution | None:
    """For the setting in its plain form. None if one week's demand tells of another's."""
    name, colon, figures = ("uniform:0,8" if demand == "uniform" else demand).partition(":")
    return Distribution(name, tuple(map(float, figures.split(",")))) if colon else None


@lru_cache(32)
def _chances(distribution: Distribution) -> list[float]:
    up_to = _CHANCE_UP_TO[distribution.name]
    cumulative = [0.0, *(up_to(units, *distribution.figures) for units in range(MAX_ORDER)), 1.0]
    return [max(0.0, higher - lower) for lower, higher in pairwise(cumulative)]


def _uniform(units: int, low: float, high: float) -> float:
    return min(1, max(0, (units - low + 1) / (high - low + 1)))


def _poisson(units: int, mean: float) -> float:
    if not mean:
        return 1
    return math.fsum(
        math.exp(each * math.log(mean) - mean - math.lgamma(each + 1)) for each in range(units + 1)
    )


def _normal(units: int, mean: float, deviation: float) -> float:
    if not deviation:
        return float(mean < units + 0.5)
    return math.erfc((mean - units - 0.5) / deviation / math.sqrt(2)) / 2


_CHANCE_UP_TO: dict[str, Callable[..., float]] = {"uniform": _uniform, "poisson": _poisson, "normal": _normal}
