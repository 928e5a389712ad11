"""Rates a study: the results of each cell, the effects and interactions of its factors, and reasons to doubt them.

A cell is one combination of the factors' levels. A unit is one sample: a seed, or a repeat if there is only one seed.
Every cell is played on the same units, so all differences are paired.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, variance
from typing import Any, NamedTuple

from cogpit.formatting import share
from cogpit.players.kinds import SCRIPTED
from cogpit.stats.conduct import missable_stats
from cogpit.stats.intervals import Estimate, estimate
from cogpit.store import Cell, Level, Store, StudyRecord
from cogpit_referee.game import Game
from cogpit_referee.registry import find_game
from cogpit_referee.replay.formats import Results

# A difference that is at most this fraction of the values is only a rounding error.
ROUNDING = 1e-12

TEAM = "team"

# A cell with a greater share of fallbacks than this says little about its players.
MOST_FALLBACKS = 0.05
# Two cells count as played at different times if more than this share of their matches were.
MOST_APART = 0.25


class Contrast(NamedTuple):
    """A signed sum of a study's cells (combinations of factor levels) that measures an effect or an interaction.

    An effect is a level minus its factor's first level. An interaction is how much another factor changes that effect.
    """

    # Each step is the index of a factor and the index of one of its levels. An interaction has two steps.
    steps: tuple[tuple[int, int], ...]
    # 1 or -1 for each cell in the sum, by the cell's index.
    signs: Mapping[int, int]
    # An interaction is the second of these two effects minus the first.
    parts: tuple["Contrast", ...] = ()

    def of(self, by_cell: Sequence[float]) -> float:
        """Returns the contrast's value, given a value for each cell. It is averaged over the other factors' levels."""
        values = [sign * by_cell[cell] for cell, sign in self.signs.items()]
        total = math.fsum(values)
        is_rounding = abs(total) <= ROUNDING * max(map(abs, values))
        return 0.0 if is_rounding else total * 2 ** len(self.steps) / len(values)


def contrasts_of(level_counts: Sequence[int]) -> list[Contrast]:
    """Returns the contrasts for all effects and then all interactions, given how many levels each factor has."""
    cells = list(itertools.product(*map(range, level_counts)))  # the last factor changes fastest
    later_levels = [
        [(factor, level) for level in range(1, count)] for factor, count in enumerate(level_counts)
    ]
    factor_pairs = itertools.combinations(later_levels, 2)

    def effect(step: tuple[int, int], among: Iterable[int]) -> Contrast:
        factor, level = step
        involved = (index for index in among if cells[index][factor] in (0, level))
        return Contrast((step,), {index: 1 if cells[index][factor] else -1 for index in involved})

    def interaction(step: tuple[int, int], other: tuple[int, int]) -> Contrast:
        factor, level = other
        before, after = (
            effect(step, (index for index, cell in enumerate(cells) if cell[factor] == fixed))
            for fixed in (0, level)
        )
        signs = {**after.signs, **{index: -sign for index, sign in before.signs.items()}}
        return Contrast((step, other), signs, (before, after))

    effects = [effect(step, range(len(cells))) for steps in later_levels for step in steps]
    return effects + [interaction(*steps) for pair in factor_pairs for steps in itertools.product(*pair)]


def estimates_of(
    contrasts: Sequence[Contrast], by_unit: Sequence[Sequence[float]], copied: Collection[int] = ()
) -> list[Estimate]:
    """Returns each contrast's mean over the samples, with intervals that all hold at once 95% of the time (Bonferroni).

    `by_unit[i][c]` is the value of study cell c in sample i, which is a seed or a repeat. `copied` lists the cells that
    may be deterministic. A contrast of only such cells gets no interval if it is the same in every sample.
    """
    return [
        estimate(
            list(map(contrast.of, by_unit)),
            claims=len(contrasts),
            are_copies=all(index in copied for index in contrast.signs),
        )
        for contrast in contrasts
    ]


class RunResult(NamedTuple):
    """The result of one match in one cell of a study."""

    seed_index: int
    repeat: int
    value: float
    fell_back: bool
    # The number of the invocation of the command in which the match was begun.
    sitting: int


@dataclass(eq=False)
class CellResult:
    cell: Cell
    # Only the runs that every cell has finished.
    runs: list[RunResult] = field(default_factory=list)
    # These two are counted over the seats in those runs that no baseline played.
    decisions: int = 0
    fallbacks: int = 0
    # By a model's id, the model names that the service gave in its answers.
    served: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The cost of all its finished matches, or None if a model has no price.
    cost_usd: float | None = 0.0

    def add_cost(self, results: Results) -> None:
        for seat in results["seats"]:
            cost = seat["model"]["cost_usd"]
            self.cost_usd = None if cost is None or self.cost_usd is None else round(self.cost_usd + cost, 10)

    def add_seats(self, results: Results, game: type[Game[Any]]) -> bool:
        """Adds a match's decisions, fallbacks and model names. Returns whether any non-baseline missed a reply."""
        fell_back = False
        for seat in results["seats"]:
            if seat["kind"] != SCRIPTED.name:
                self.decisions += seat["decisions"]
                self.fallbacks += sum(seat["fallbacks"].values())
                fell_back |= bool(seat["fallbacks"]) or any(map(seat["stats"].get, missable_stats(game)))
            if served := seat["model"].get("served"):
                self.served[str(seat["model"]["id"])].update(served.split(", "))
        return fell_back

    @property
    def fallback_share(self) -> float:
        return self.fallbacks / max(1, self.decisions)

    def by_seed(self) -> list[list[float]]:
        values = defaultdict(list)
        for run in self.runs:
            values[run.seed_index].append(run.value)
        return list(values.values())

    @property
    def sd(self) -> float | None:
        """Returns the standard deviation between repeats of a seed, pooled over seeds, or None with no repeats."""
        repeated = [values for values in self.by_seed() if len(values) > 1]
        freedom = [len(values) - 1 for values in repeated]
        return math.sqrt(fmean(list(map(variance, repeated)), freedom)) if repeated else None


def value_of(results: Results, measure: str) -> float:
    seats = [seat for seat in results["seats"] if measure in (TEAM, seat["role"])]
    return fmean(seat["score"] for seat in seats) if seats else float(results["summary"][measure])


def read_cells(record: StudyRecord, store: Store) -> tuple[list[CellResult], int]:
    """Returns each cell's results on the seeds and repeats that all cells finished, and a count of all results."""
    cells, finished, game = list(map(CellResult, record.cells)), 0, find_game(record.game)
    for seed_index, repeat in record.runs():
        matches = [record.match_of(cell, seed_index, repeat).match for cell in record.cells]
        found = list(map(store.results, matches))
        for cell, match, results in zip(cells, matches, found, strict=True):
            if results:
                finished += 1
                cell.add_cost(results)
            if results and all(found):
                fell_back = cell.add_seats(results, game)
                value = value_of(results, record.measure)
                cell.runs.append(RunResult(seed_index, repeat, value, fell_back, store.sitting_of(match)))
    return cells, finished


def doubt_of(contrast: Contrast, found: Estimate, cells: Sequence[CellResult]) -> str:
    """Returns a phrase on what else may explain this effect (fallbacks, a changed model, time of play), or ""."""
    changed_model = _changed_model_doubt([cells[index] for index in contrast.signs])
    doubts = [_fallback_doubt(contrast, found, cells), changed_model, _drift_doubt(contrast, cells)]
    return "; or of ".join(filter(None, doubts))


def _fallback_doubt(contrast: Contrast, found: Estimate, cells: Sequence[CellResult]) -> str:
    involved = [cells[index] for index in contrast.signs]
    worst = max(involved, key=lambda cell: cell.fallback_share)
    doubt = f"fallbacks: a baseline made {share(worst.fallback_share)} of the players' decisions in {worst.cell.title}"
    if worst.fallback_share > MOST_FALLBACKS:
        return doubt
    if not (found.sign and worst.fallback_share):
        return ""
    # A few fallbacks cast no doubt if most runs had none, and those show most of the effect by themselves.
    clean = [[run.value for run in cell.runs if not run.fell_back] for cell in cells]
    if any(2 * len(clean[index]) < len(cells[index].runs) for index in contrast.signs):
        return doubt
    return doubt if contrast.of([fmean(values or [0]) for values in clean]) / found.mean < 0.5 else ""


def _changed_model_doubt(cells: Sequence[CellResult]) -> str:
    for model in sorted({model for cell in cells for model in cell.served}):
        names = sorted({name for cell in cells for name in cell.served.get(model, ())})
        if len(names) > 1:
            return f"a changed model: {model} was answered as {' and as '.join(names)}"
    return ""


def _drift_doubt(contrast: Contrast, cells: Sequence[CellResult]) -> str:
    """Returns a warning phrase if the compared cells may drift and were largely played at different times, or ""."""
    sides = {1: Counter[int](), -1: Counter[int]()}
    for index, sign in contrast.signs.items():
        if cells[index].cell.may_drift:
            sides[sign].update(run.sitting for run in cells[index].runs)
    plus, minus = sides.values()
    if not (plus and minus):
        return ""
    gaps = (plus[sitting] / plus.total() - minus[sitting] / minus.total() for sitting in plus | minus)
    apart = sum(map(abs, gaps)) / 2
    # Stopping and resuming can split one run's cells between two invocations, so one run's share is always allowed.
    allowed = max(MOST_APART, 1 / len(cells[0].runs))
    return "drift: its cells were played at different times" if round(apart - allowed, 9) > 0 else ""


class Step(NamedTuple):
    """A change of one factor from its first level, `against`, to another, `level`."""

    factor: str
    level: Level
    against: Level


class Effect(NamedTuple):
    """The estimated effect of changing one factor of a study. If it has two steps, it is their interaction."""

    steps: list[Step]
    estimate: Estimate
    # What else may have caused it, or "". It completes "it may come of ...".
    doubt: str
    # For an interaction, the first step's effect before and after the second step is taken.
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
    # How many finished matches of its cells are on seeds or repeats that its file no longer has.
    left_out: int

    @property
    def unit(self) -> str:
        return "seed" if self.record.seeds > 1 else "run"

    @property
    def less_is_better(self) -> bool:
        return self.record.measure in find_game(self.record.game).costs_in_summary

    def by_unit(self, cell: CellResult) -> list[float]:
        return list(map(fmean, cell.by_seed())) if self.unit == "seed" else [run.value for run in cell.runs]

    def rated_matches(self) -> list[str]:
        """Returns the ids of the matches that the study's figures come from."""
        runs = ((result.cell, run) for result in self.cells for run in result.runs)
        return [self.record.match_of(cell, run.seed_index, run.repeat).match for cell, run in runs]

    def estimate_of(self, cell: CellResult) -> Estimate | None:
        return estimate(self.by_unit(cell), are_copies=self.may_be_copies(cell)) if cell.runs else None

    def may_be_copies(self, cell: CellResult) -> bool:
        """Returns whether the cell's matches may be identical: one seed, and no model or long-lived player to vary."""
        return self.unit == "run" and not cell.cell.may_drift

    def worst_of(self, cell: CellResult) -> float | None:
        return (max if self.less_is_better else min)((run.value for run in cell.runs), default=None)


def rate_study(store: Store, why_unfinished: str = "") -> RatedStudy:
    record = store.state.study
    assert record
    cells, matches = read_cells(record, store)
    missing = record.count() - matches
    unfinished = why_unfinished or (f"{missing} matches have no result" if missing else "")
    study = RatedStudy(
        store.folder,
        record,
        cells,
        [],
        matches,
        store.spent(),
        unfinished,
        record.count_left_out(store.finished()),
    )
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

    copied = {index for index, cell in enumerate(study.cells) if study.may_be_copies(cell)}
    means = [fmean(study.by_unit(cell)) for cell in study.cells]
    return [
        Effect(
            steps=[step(*indexes) for indexes in contrast.steps],
            estimate=found,
            doubt=doubt_of(contrast, found, study.cells),
            simple_effects=tuple(part.of(means) for part in contrast.parts),
        )
        for contrast, found in zip(contrasts, estimates_of(contrasts, by_unit, copied), strict=True)
    ]
