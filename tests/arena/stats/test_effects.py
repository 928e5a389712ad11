import math

import numpy as np
import pytest
from scipy import stats

from cogpit.stats.contrasts import Factorial, Sample, estimate_of
from effects import DESIGNS, share_with_a_finding


def samples(*cells, is_independent=False):
    return [Sample(dict(enumerate(values)), is_independent) for values in cells]


def test_effects_are_averaged_equally_and_an_interaction_is_a_difference_of_effects():
    by_cell, factorial = [0, 10, 30, 1, 11, 38], Factorial([2, 3])
    found = {contrast.steps: contrast.of(by_cell) for contrast in factorial.effects_and_interactions()}
    assert found == pytest.approx(
        {((0, 1),): 10 / 3, ((1, 1),): 10, ((1, 2),): 33.5, ((0, 1), (1, 1)): 0, ((0, 1), (1, 2)): 7}
    )
    assert [contrast.of(by_cell) for contrast in factorial.effects_within_levels()] == [
        1,
        1,
        8,
        10,
        10,
        30,
        37,
    ]


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_where_no_factor_matters_few_studies_have_a_finding(design):
    assert 0 < share_with_a_finding(DESIGNS[design], 400) <= 0.06


def test_independent_runs_get_welchs_interval():
    dice = np.random.default_rng(1)
    first, second = dice.normal(0, 1, 6), dice.normal(3, 4, 9)
    found = estimate_of(Factorial([2]).effect((0, 1)), samples(first, second, is_independent=True))
    assert found[1:] == pytest.approx(
        tuple(stats.ttest_ind(second, first, equal_var=False).confidence_interval())
    )


def test_independent_runs_use_the_degrees_of_freedom_of_every_cell():
    dice, effect = np.random.default_rng(2), Factorial([2, 2, 2]).effect((0, 1))
    studies = [[dice.normal(1.2 * (cell >= 4), 1, 6) for cell in range(8)] for _ in range(200)]
    paired, unpaired = (
        sum(estimate_of(effect, samples(*cells, is_independent=flag), claims=6).sign for cells in studies)
        for flag in (False, True)
    )
    assert paired < 130 < 170 < unpaired


def test_cells_that_rise_and_fall_together_count_once():
    first, second = np.random.default_rng(3).normal(0, 1, (2, 8))
    alone = estimate_of(Factorial([2]).effect((0, 1)), samples(first, second, is_independent=True))
    doubled = samples(first, first + 5, second, second + 5, is_independent=True)
    assert estimate_of(Factorial([2, 2]).effect((0, 1)), doubled) == pytest.approx(alone)
    assert estimate_of(Factorial([2, 2]).effect((1, 1)), doubled) == pytest.approx((5, 5, 5))


@pytest.mark.parametrize("is_independent", [False, True])
@pytest.mark.parametrize(("units", "sign"), [(2, 0), (5, 0), (6, 1)])
def test_a_few_units_that_agree_are_no_finding(units, sign, is_independent):
    cells = samples(range(units), [unit + 0.1 for unit in range(units)], is_independent=is_independent)
    found = estimate_of(Factorial([2]).effect((0, 1)), cells)
    assert math.isclose(found.mean, 0.1)
    assert found.sign == sign
