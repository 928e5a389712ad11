"""The effects of a study's factors, and their interactions. Every cell has met the same units, so all are paired."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cogpit.ratings.statistics import TAIL, Estimate, estimate

# A difference that is so small a part of the values is rounding.
ROUNDING = 1e-12


class Contrast(NamedTuple):
    """A level less its factor's first. With two, it is how much the second level changes the effect of the first."""

    # Each is a factor and one of its levels, by their places.
    steps: tuple[tuple[int, int], ...]
    # By the place of each cell that it is made from, 1 or -1.
    signs: Mapping[int, int]
    # An interaction is the second of these two effects less the first.
    parts: tuple["Contrast", ...] = ()

    def of(self, by_cell: Sequence[float]) -> float:
        """It is averaged equally over the levels of the other factors."""
        values = [sign * by_cell[cell] for cell, sign in self.signs.items()]
        total = math.fsum(values)
        is_rounding = abs(total) <= ROUNDING * max(map(abs, values))
        return 0.0 if is_rounding else total * 2 ** len(self.steps) / len(values)


def contrasts_of(level_counts: Sequence[int]) -> list[Contrast]:
    """The effects, and then the interactions. The cells are in the order in which the last factor changes fastest."""
    cells = list(itertools.product(*map(range, level_counts)))
    later_levels = [
        [(factor, level) for level in range(1, count)] for factor, count in enumerate(level_counts)
    ]
    effects = [step for steps in later_levels for step in steps]
    interactions = [
        pair for both in itertools.combinations(later_levels, 2) for pair in itertools.product(*both)
    ]

    def effect(step: tuple[int, int], among: Iterable[int]) -> Contrast:
        factor, level = step
        signs = {
            place: 1 if cells[place][factor] else -1 for place in among if cells[place][factor] in (0, level)
        }
        return Contrast((step,), signs)

    def interaction(step: tuple[int, int], other: tuple[int, int]) -> Contrast:
        factor, level = other
        before, after = (
            effect(step, (place for place, cell in enumerate(cells) if cell[factor] == each))
            for each in (0, level)
        )
        signs = {**after.signs, **{place: -sign for place, sign in before.signs.items()}}
        return Contrast((step, other), signs, (before, after))

    return [
        *(effect(step, range(len(cells))) for step in effects),
        *itertools.starmap(interaction, interactions),
    ]


def estimates_of(contrasts: Sequence[Contrast], by_unit: Sequence[Sequence[float]]) -> list[Estimate]:
    """Each unit has a value for each cell. By Bonferroni's rule, all the intervals hold at once 95% of the time."""
    return [estimate_unless_tied(list(map(each.of, by_unit)), TAIL / len(contrasts)) for each in contrasts]


def estimate_unless_tied(values: Sequence[float], tail: float = TAIL) -> Estimate:
    """A few units may agree by luck, and then there is no interval. Enough of them pass a sign test."""
    found = estimate(values, tail)
    is_a_lucky_tie = math.isclose(min(values), max(values)) and 0.5 ** len(values) > tail
    return Estimate(found.mean, None, None) if is_a_lucky_tie else found
