"""The arithmetic of a study's effects: which cells each one compares, and its confidence interval.

A cell is one combination of the factors' levels. A unit is one sample: a seed, or a repeat if there is only one seed.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean, variance
from typing import NamedTuple

from cogpit.stats.intervals import TAIL, Estimate, estimate

# A difference that is at most this fraction of the values is only a rounding error.
ROUNDING = 1e-12
# All the effects within levels share this tail, so that they add at most 1% to a study's chance of a false finding.
TAIL_WITHIN_LEVELS = 0.005

# The index of a factor, and the index of one of its levels.
LevelIndex = tuple[int, int]


class Contrast(NamedTuple):
    """A signed sum of a study's cells that measures an effect, an interaction, or with no steps a plain mean.

    An effect is a level minus its factor's first level. An interaction is how much another factor changes that effect.
    """

    # An effect has one step, and an interaction has two.
    steps: tuple[LevelIndex, ...]
    # 1 or -1 for each cell in the sum, by the cell's index.
    signs: Mapping[int, int]
    # For an effect within one level of another factor, that level.
    within: LevelIndex | None = None

    @property
    def weight(self) -> float:
        """Returns the weight of each cell, with which the contrast is an average over the other factors' levels."""
        return float(2 ** len(self.steps) / len(self.signs))

    def of(self, by_cell: Sequence[float] | Mapping[int, float]) -> float:
        """Returns the contrast's value, given a value for each of its cells."""
        values = [sign * by_cell[cell] for cell, sign in self.signs.items()]
        total = math.fsum(values)
        return 0.0 if abs(total) <= ROUNDING * max(map(abs, values)) else total * self.weight


class Factorial:
    """The cells of a study whose factors have so many levels each. The last factor changes fastest."""

    def __init__(self, level_counts: Sequence[int]) -> None:
        self._counts = level_counts
        self._cells = list(itertools.product(*map(range, level_counts)))
        self._steps = [
            (factor, level) for factor, count in enumerate(level_counts) for level in range(1, count)
        ]

    def cells_with(self, *levels: LevelIndex) -> list[int]:
        """Returns the indexes of the cells that have all those levels."""
        return [
            index for index, cell in enumerate(self._cells) if all(cell[f] == level for f, level in levels)
        ]

    def mean(self, *levels: LevelIndex) -> Contrast:
        return Contrast((), dict.fromkeys(self.cells_with(*levels), 1))

    def effect(self, step: LevelIndex, within: LevelIndex | None = None) -> Contrast:
        fixed = [within] if within else []
        first, later = self.cells_with((step[0], 0), *fixed), self.cells_with(step, *fixed)
        return Contrast(
            (step,), dict(sorted({**dict.fromkeys(first, -1), **dict.fromkeys(later, 1)}.items())), within
        )

    def parts_of(self, step: LevelIndex, other: LevelIndex) -> tuple[Contrast, Contrast]:
        """Returns the effect of `step` before and after `other` is taken. Their difference is the interaction."""
        return self.effect(step, (other[0], 0)), self.effect(step, other)

    def effects_and_interactions(self) -> list[Contrast]:
        pairs = (pair for pair in itertools.combinations(self._steps, 2) if pair[0][0] != pair[1][0])
        interactions = []
        for step, other in sorted(pairs, key=lambda pair: (pair[0][0], pair[1][0])):
            before, after = self.parts_of(step, other)
            signs = {**after.signs, **{index: -sign for index, sign in before.signs.items()}}
            interactions.append(Contrast((step, other), signs))
        return [*map(self.effect, self._steps), *interactions]

    def effects_within_levels(self) -> list[Contrast]:
        return [
            self.effect(step, (other, level))
            for step in self._steps
            for other, count in enumerate(self._counts)
            if other != step[0] and count > 1
            for level in range(count)
        ]


class Sample(NamedTuple):
    """A sample holds the values that one measure took in one cell of a study."""

    # By unit, its value. A unit that has no value is left out.
    by_unit: Mapping[int, float]
    # Whether its units share no luck with the same units of other cells, as in runs of a model on one seed.
    is_independent: bool = False
    # Whether its units may all be the same deterministic match.
    may_be_copies: bool = False


def estimate_of(
    contrast: Contrast, samples: Sequence[Sample], tail: float = TAIL, claims: int = 1
) -> Estimate | None:
    """Returns the contrast's mean, or None if a cell has no values. `claims` intervals share the tail (Bonferroni).

    Cells are paired by unit, unless all of them are independent.
    """
    involved = {cell: samples[cell] for cell in contrast.signs}
    is_unpaired = all(sample.is_independent and len(sample.by_unit) > 1 for sample in involved.values())
    if is_unpaired and (found := _welch(contrast, involved, tail / claims)):
        return found
    units = sorted(set.intersection(*(set(sample.by_unit) for sample in involved.values())))
    values = [
        contrast.of({cell: sample.by_unit[unit] for cell, sample in involved.items()}) for unit in units
    ]
    are_copies = all(sample.may_be_copies for sample in involved.values())
    return estimate(values, tail, claims=claims, are_copies=are_copies) if values else None


def _welch(contrast: Contrast, samples: Mapping[int, Sample], tail: float) -> Estimate | None:
    """Returns Welch's interval, which lets each cell have a variance of its own. None if the contrast does not vary."""
    from scipy.special import stdtrit

    shares = [
        ((contrast.weight * sign) ** 2 * variance(values) / len(values), len(values) - 1)
        for values, sign in _distinct((samples[cell].by_unit, sign) for cell, sign in contrast.signs.items())
    ]
    if not (total := math.fsum(share for share, _ in shares)):
        return None
    freedom = 1 / math.fsum((share / total) ** 2 / count for share, count in shares)
    mean = contrast.of({cell: fmean(sample.by_unit.values()) for cell, sample in samples.items()})
    margin = float(stdtrit(freedom, 1 - tail)) * math.sqrt(total)
    return Estimate(mean, mean - margin, mean + margin)


def _distinct(cells: Iterable[tuple[Mapping[int, float], int]]) -> Iterator[tuple[list[float], int]]:
    """Yields each distinct pattern of deviations among the cells' values, with the sum of the signs that have it.

    Cells that rise and fall exactly together, as a deterministic model's may, are one piece of evidence.
    """
    signs: dict[tuple[tuple[int, float], ...], int] = defaultdict(int)
    for by_unit, sign in cells:
        first = next(iter(by_unit.values()))
        noise = 1e3 * ROUNDING * max(map(abs, by_unit.values()))
        deviations = (value - first if abs(value - first) > noise else 0 for value in by_unit.values())
        signs[tuple(zip(by_unit, (float(f"{gap:.9g}") for gap in deviations), strict=True))] += sign
    return (([gap for _, gap in pattern], sign) for pattern, sign in signs.items())
