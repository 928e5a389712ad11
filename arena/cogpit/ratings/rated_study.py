"""A study with its cells' figures and its effects, whether it has just been played or is read from its folder."""

from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from cogpit.ratings.cells import CellResult, read_cells
from cogpit.ratings.doubts import doubt_of
from cogpit.ratings.effects import contrasts_of, estimate_unless_tied, estimates_of
from cogpit.ratings.statistics import Estimate
from cogpit.store import Level, Store, StudyRecord
from cogpit_referee.registry import find_game


class Step(NamedTuple):
    """From a factor's first level to another."""

    factor: str
    level: Level
    against: Level


class Effect(NamedTuple):
    """With two steps, it is an interaction."""

    steps: list[Step]
    estimate: Estimate
    # It completes "it may come of ...".
    doubt: str
    # Of an interaction: the first step's effect at the other factor's first level, and at the second step's level.
    simple_effects: tuple[float, ...]

    @property
    def is_a_finding(self) -> bool:
        return bool(self.estimate.sign) and not self.doubt


class RatedStudy(NamedTuple):
    folder: Path
    record: StudyRecord
    cells: list[CellResult]
    effects: list[Effect]
    # How many matches have a result.
    matches: int
    # The dollars booked by all its runs.
    spent: float
    # Why some matches have no result, or "".
    unfinished: str

    @property
    def unit(self) -> str:
        return "seed" if self.record.seeds > 1 else "run"

    @property
    def less_is_better(self) -> bool:
        return self.record.measure in find_game(self.record.game).costs_in_summary

    def by_unit(self, cell: CellResult) -> list[float]:
        return list(map(fmean, cell.by_seed())) if self.unit == "seed" else [run.value for run in cell.runs]

    def rated_matches(self) -> list[str]:
        """The ids of those that its figures come from."""
        runs = ((each.cell, run) for each in self.cells for run in each.runs)
        return [self.record.match_of(cell, run.seed_index, run.repeat).match for cell, run in runs]

    def estimate_of(self, cell: CellResult) -> Estimate | None:
        return estimate_unless_tied(self.by_unit(cell)) if cell.runs else None

    def worst_of(self, cell: CellResult) -> float | None:
        return (max if self.less_is_better else min)((run.value for run in cell.runs), default=None)


def rate_study(store: Store, why_unfinished: str = "") -> RatedStudy:
    record = store.state.study
    assert record
    cells, matches = read_cells(record, store)
    missing = record.count() - matches
    unfinished = why_unfinished or (f"{missing} matches have no result" if missing else "")
    study = RatedStudy(store.folder, record, cells, [], matches, store.spent(), unfinished)
    return study._replace(effects=_effects_of(study)) if cells[0].runs else study


def reopen_study(folder: Path) -> RatedStudy:
    with Store.read(folder) as store:
        return rate_study(store)


def _effects_of(study: RatedStudy) -> list[Effect]:
    factors = list(study.record.factors.items())
    contrasts = contrasts_of([len(levels) for _, levels in factors])
    by_unit = list(zip(*map(study.by_unit, study.cells), strict=True))

    def step(factor: int, level: int) -> Step:
        name, levels = factors[factor]
        return Step(name, levels[level], levels[0])

    means = [fmean(study.by_unit(cell)) for cell in study.cells]
    return [
        Effect(
            steps=[step(*each) for each in contrast.steps],
            estimate=found,
            doubt=doubt_of(contrast, found, study.cells),
            simple_effects=tuple(part.of(means) for part in contrast.parts),
        )
        for contrast, found in zip(contrasts, estimates_of(contrasts, by_unit), strict=True)
    ]
