import math

import numpy as np
import pytest

from cogpit.stats.study import contrasts_of, estimates_of

STUDIES = 4000


def test_effects_are_averaged_equally_and_an_interaction_is_a_difference_of_effects():
    by_cell = [0, 10, 30, 1, 11, 38]
    found = {each.steps: each.of(by_cell) for each in contrasts_of([2, 3])}
    assert found == pytest.approx(
        {((0, 1),): 10 / 3, ((1, 1),): 10, ((1, 2),): 33.5, ((0, 1), (1, 1)): 0, ((0, 1), (1, 2)): 7}
    )


@pytest.mark.parametrize(
    ("levels", "seeds", "repeats"), [([2], 1, 30), ([2, 3], 1, 10), ([2], 30, 1), ([2, 2], 8, 3)]
)
def test_where_no_factor_matters_few_studies_have_a_finding(levels, seeds, repeats):
    """Costs are skewed, seeds differ widely, and each cell has luck of its own on each seed."""
    random, contrasts, cells = np.random.default_rng(1), contrasts_of(levels), math.prod(levels)
    with_a_finding = 0
    for _ in range(STUDIES):
        costs = random.lognormal(0, 0.7, (seeds, 1, 1)) * random.lognormal(0, 0.5, (seeds, repeats, cells))
        by_unit = (
            costs[0] if seeds == 1 else (costs * random.lognormal(0, 0.3, (seeds, 1, cells))).mean(axis=1)
        )
        with_a_finding += any(each.sign for each in estimates_of(contrasts, by_unit.tolist()))
    print(f"{with_a_finding / STUDIES:.1%} have a finding")
    assert 0.005 < with_a_finding / STUDIES <= 0.06


@pytest.mark.parametrize(("units", "sign"), [(2, 0), (5, 0), (6, 1)])
def test_a_few_units_that_agree_are_no_finding(units, sign):
    (found,) = estimates_of(contrasts_of([2]), [[unit, unit + 0.1] for unit in range(units)])
    assert found.mean == pytest.approx(0.1)
    assert found.sign == sign
