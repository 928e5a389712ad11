"""How often does a study have a finding of any kind where no factor matters? It should be at most 6% of the time.

python benchmarks/effects.py [STUDIES]
"""

import itertools
import math
import sys
from typing import NamedTuple

import numpy as np

from cogpit.stats.study import Analysis, CellResult, RunResult
from cogpit.store import Cell, Level, Measure, StudyRecord


class Design(NamedTuple):
    levels: list[int]
    seeds: int
    repeats: int
    measures: int = 1
    # The noise of one match: "skewed", "heavy" (Student's t with 2 degrees of freedom), or "uneven" between cells.
    noise: str = "skewed"
    # Whether the runs of one repeat share their luck, as they do beside a program that goes by the aliases.
    shares_luck: bool = False


DESIGNS = {
    "30 seeds": Design([2], 30, 1),
    "8 seeds with repeats, two factors": Design([2, 2], 8, 3),
    "three measures": Design([2, 2], 10, 1, measures=3),
    "heavy tails": Design([2, 2], 10, 1, noise="heavy"),
    "one seed": Design([2, 2, 2], 1, 6),
    "one seed, uneven noise": Design([2, 2], 1, 6, noise="uneven"),
    "one seed, shared luck": Design([2, 2], 1, 10, shares_luck=True),
    "one seed, three measures, heavy tails": Design([2, 2], 1, 10, measures=3, noise="heavy"),
}


def record_of(design):
    factors = {
        f"f{place}": [Level(name=str(n), value=n) for n in range(count)]
        for place, count in enumerate(design.levels)
    }
    alike = {"settings": {}, "seats": {}, "terms": "", "copy_number": 0, "may_drift": True}
    return StudyRecord(
        versions=[],
        title="",
        game="bullwhip",
        measures=[Measure(name=str(number), source="function") for number in range(design.measures)],
        repeats=design.repeats,
        roles=[[]] * design.seeds,
        deck={},
        factors=factors,
        cells=[Cell(levels={}, has_independent_runs=not design.shares_luck, **alike)]
        * math.prod(design.levels),
        players={},
    )


def values_for(design, dice):
    """Returns a value for each cell, seed, repeat and measure. Seeds differ widely, and a cell has luck on each."""
    shape = cells, seeds, repeats, measures = (
        math.prod(design.levels),
        design.seeds,
        design.repeats,
        design.measures,
    )
    noise = {
        "skewed": lambda: dice.lognormal(0, 0.5, shape),
        "heavy": lambda: dice.standard_t(2, shape),
        "uneven": lambda: dice.normal(0, 1, shape) * np.geomspace(1, 10, cells)[:, None, None, None],
    }[design.noise]()
    if seeds > 1:
        return (
            noise
            * dice.lognormal(0, 0.7, (seeds, 1, 1))
            * dice.lognormal(0, 0.3, (cells, seeds, 1, measures))
        )
    return noise + design.shares_luck * dice.normal(0, 2, (repeats, 1))


def share_with_a_finding(design, studies):
    record, dice, count = record_of(design), np.random.default_rng(1), 0
    names, runs = [measure.name for measure in record.measures], list(record.runs())
    for _ in range(studies):
        cells = [
            CellResult(
                cell,
                [
                    RunResult("", *run, dict(zip(names, own[run[0]][run[1]], strict=True)), False, 0)
                    for run in runs
                ],
            )
            for cell, own in zip(record.cells, values_for(design, dice).tolist(), strict=True)
        ]
        analyses = (Analysis(record, cells, measure) for measure in record.measures)
        effects = itertools.chain.from_iterable((*one.effects, *one.simple_effects) for one in analyses)
        count += any(effect.is_a_finding for effect in effects)
    return count / studies


if __name__ == "__main__":
    for name, design in DESIGNS.items():
        print(f"{name}: {share_with_a_finding(design, int(''.join(sys.argv[1:]) or 4000)):.1%}", flush=True)
