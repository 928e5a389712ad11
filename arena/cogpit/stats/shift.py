"""Tests whether a player that acts at random now acts otherwise than it did on the same views.

A seat is one sample, since a player may draw once for a whole match. Each seat has several *playings*: the stored one,
and then the fresh ones. If the player is unchanged, any of a seat's playings could as well have been the stored one.
That gives a permutation test, which assumes nothing about how the actions are distributed.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

# A bound on the chance that an unchanged player is said to have shifted. The true chance is about a tenth of it.
LEVEL = 0.004
# Of a field that is no number, only so many of the commonest values are counted.
MOST_VALUES = 8

# The fields of the action at each decision.
Playing = Sequence[Mapping[str, Any]]


def has_shifted(by_role: Sequence[Sequence[Sequence[Playing]]]) -> bool:
    """Returns whether any field has shifted in level or in spread, in the seats of one role or in all together.

    Every seat has the same number of playings. A decision is left out if any playing has no fields for it.
    """
    groups = [*by_role, [seat for seats in by_role for seat in seats]] if by_role[1:] else by_role
    tables = [table for seats in groups for table in _tables_of(seats)]
    return any(_chance_of(table) <= LEVEL / len(tables) for table in tables)


def _tables_of(seats: Sequence[Sequence[Playing]]) -> list[Any]:
    """Returns a table by seat and playing for each feature of the actions that varies."""
    import numpy as np

    decisions = [list(filter(all, zip(*playings, strict=False))) for playings in seats]
    counts: dict[str, Counter[object]] = defaultdict(Counter)
    for field, values in (pair for of_a_seat in decisions for pair in _fields(of_a_seat)):
        counts[field].update(values)
    common = {field: dict(counts[field].most_common(MOST_VALUES)) for field in counts}
    # For each feature, its sum over the decisions, by seat and playing.
    sums: dict[Hashable, Any] = defaultdict(lambda: np.zeros((len(seats), len(seats[0]))))
    for seat, of_a_seat in enumerate(decisions):
        for field, values in _fields(of_a_seat):
            for feature, numbers in _features(values, common[field]):
                sums[field, feature][seat] += numbers
    return [table for table in sums.values() if np.ptp(table, axis=1).max() > 1e-9]


def _fields(decisions: Sequence[Sequence[Mapping[str, Any]]]) -> Iterator[tuple[str, list[Any]]]:
    """Yields each field on which a decision's playings disagree, with its value in each playing."""
    for actions in decisions:
        for field in dict.fromkeys(field for action in actions for field in action):
            if len(set(values := [action.get(field) for action in actions])) > 1:
                yield field, values


def _features(values: list[Any], common: Mapping[object, int]) -> Iterator[tuple[Hashable, list[float]]]:
    """Yields numbers that measure the level and the spread of one field, in each playing of one decision."""
    if all(isinstance(value, int | float) for value in values):
        mean = fmean(values)
        yield "level", values
        yield "spread", [abs(value - mean) for value in values]
        return
    yield "agreement", [values.count(value) for value in values]
    for known in common.keys() & values:
        yield ("is", known), [value == known for value in values]


def _chance_of(table: Any) -> float:
    """Returns Chernoff's bound on the two-sided p-value of the first column's sum, if each row were shuffled."""
    import numpy as np

    centred = table - table.mean(axis=1, keepdims=True)
    centred *= np.sign(centred[:, 0].sum()) / np.sqrt((centred**2).mean(axis=1).sum())
    rates = np.geomspace(0.5, 500, 120)[:, None, None]
    log_means = np.logaddexp.reduce(rates * (centred - centred[:, :1]), axis=2) - np.log(table.shape[1])
    return 2 * float(np.exp(log_means.sum(axis=1).min()))
