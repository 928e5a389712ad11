"""The effects of a study's factors, and their interactions. Every cell has met the same units, so all are paired."""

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
from cogpit.stats.intervals import TAIL, Estimate, estimate
from cogpit.store import Cell, Level, Store, StudyRecord
from cogpit_referee.game import Game
from cogpit_referee.registry import find_game
from cogpit_referee.replay.formats import Results

# A difference that is so small a part of the values is rounding.
ROUNDING = 1e-12

TEAM = "team"

# A cell with more fallbacks than this says little of its players.
MOST_FALLBACKS = 0.05
# Two cells were played at different times if more than this part of their matches were.
MOST_APART = 0.25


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


def estimates_of(
    contrasts: Sequence[Contrast], by_unit: Sequence[Sequence[float]], copied: Collection[int] = ()
) -> list[Estimate]:
    """Returns an estimate of each contrast. By Bonferroni's rule, all the intervals hold at once 95% of the time.

    Each unit has a value for each cell. `copied` has the places of the cells whose units may be copies of one match.
    """
    return [
        estimate(
            list(map(contrast.of, by_unit)),
            TAIL / len(contrasts),
            are_copies=all(place in copied for place in contrast.signs),
        )
        for contrast in contrasts
    ]


class RunResult(NamedTuple):
    """One match of a cell."""

    seed_index: int
    repeat: int
    value: float
    fell_back: bool
    # In which run of the command it was begun.
    sitting: int


@dataclass(eq=False)
class CellResult:
    cell: Cell
    # Only the runs that every cell has finished.
    runs: list[RunResult] = field(default_factory=list)
    # These two are of those runs' seats that are no baselines.
    decisions: int = 0
    fallbacks: int = 0
    # By a model's id, the names under which it was answered.
    served: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # Of all its finished matches. None if a model has no price.
    cost_usd: float | None = 0.0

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
        """Between runs on one seed, pooled over the seeds."""
        repeated = [values for values in self.by_seed() if len(values) > 1]
        freedom = [len(values) - 1 for values in repeated]
        return math.sqrt(fmean(list(map(variance, repeated)), freedom)) if repeated else None


def value_of(results: Results, measure: str) -> float:
    seats = [seat for seat in results["seats"] if measure in (TEAM, seat["role"])]
    return fmean(seat["score"] for seat in seats) if seats else float(results["summary"][measure])


def read_cells(record: StudyRecord, store: Store) -> tuple[list[CellResult], int]:
    """Also gives how many matches have a result."""
    cells, finished, game = list(map(CellResult, record.cells)), 0, find_game(record.game)
    for seed_index, repeat in record.runs():
        matches = [record.match_of(cell, seed_index, repeat).match for cell in record.cells]
        found = list(map(store.results, matches))
        for each, match, results in zip(cells, matches, found, strict=True):
            if results:
                finished += 1
                _add_cost(each, results)
            if results and all(found):
                fell_back = _add_seats(each, results, game)
                value = value_of(results, record.measure)
                each.runs.append(RunResult(seed_index, repeat, value, fell_back, store.sitting_of(match)))
    return cells, finished


def _add_cost(cell: CellResult, results: Results) -> None:
    for seat in results["seats"]:
        cost = seat["model"]["cost_usd"]
        cell.cost_usd = None if cost is None or cell.cost_usd is None else round(cell.cost_usd + cost, 10)


def _add_seats(cell: CellResult, results: Results, game: type[Game[Any]]) -> bool:
    """Gives whether any of them fell back, or missed an ask that is not among its decisions."""
    fell_back = False
    for seat in results["seats"]:
        if seat["kind"] != SCRIPTED.name:
            cell.decisions += seat["decisions"]
            cell.fallbacks += sum(seat["fallbacks"].values())
            fell_back |= bool(seat["fallbacks"]) or any(map(seat["stats"].get, missable_stats(game)))
        if served := seat["model"].get("served"):
            cell.served[str(seat["model"]["id"])].update(served.split(", "))
    return fell_back


def doubt_of(contrast: Contrast, found: Estimate, cells: Sequence[CellResult]) -> str:
    """It completes "it may come of ...", and is "" if there is none."""
    involved = [cells[place] for place in contrast.signs]
    doubts = [
        _of_fallbacks(contrast, found, cells),
        _of_a_changed_model(involved),
        _of_drift(contrast, cells),
    ]
    return "; or of ".join(filter(None, doubts))


def _of_fallbacks(contrast: Contrast, found: Estimate, cells: Sequence[CellResult]) -> str:
    involved = [cells[place] for place in contrast.signs]
    worst = max(involved, key=lambda each: each.fallback_share)
    doubt = f"fallbacks: a baseline made {share(worst.fallback_share)} of the players' decisions in {worst.cell.title}"
    if worst.fallback_share > MOST_FALLBACKS:
        return doubt
    if not (found.sign and worst.fallback_share):
        return ""
    # A few fallbacks cast no doubt if most runs had none, and those show most of the effect by themselves.
    clean = [[run.value for run in each.runs if not run.fell_back] for each in cells]
    if any(2 * len(clean[place]) < len(cells[place].runs) for place in contrast.signs):
        return doubt
    return doubt if contrast.of([fmean(values or [0]) for values in clean]) / found.mean < 0.5 else ""


def _of_a_changed_model(cells: Sequence[CellResult]) -> str:
    for model in sorted({model for each in cells for model in each.served}):
        names = sorted({name for each in cells for name in each.served.get(model, ())})
        if len(names) > 1:
            return f"a changed model: {model} was answered as {' and as '.join(names)}"
    return ""


def _of_drift(contrast: Contrast, cells: Sequence[CellResult]) -> str:
    """It compares in which runs of the command the matches on its two sides were begun."""
    sides = {1: Counter[int](), -1: Counter[int]()}
    for place, sign in contrast.signs.items():
        if cells[place].cell.may_drift:
            sides[sign].update(run.sitting for run in cells[place].runs)
    plus, minus = sides.values()
    if not (plus and minus):
        return ""
    apart = sum(abs(plus[each] / plus.total() - minus[each] / minus.total()) for each in plus | minus) / 2
    # Stopping and going on can part the cells of one run, however few runs there are.
    allowed = max(MOST_APART, 1 / len(cells[0].runs))
    return "drift: its cells were played at different times" if round(apart - allowed, 9) > 0 else ""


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
        return estimate(self.by_unit(cell), are_copies=self.may_be_copies(cell)) if cell.runs else None

    def may_be_copies(self, cell: CellResult) -> bool:
        """Returns whether the cell's units are repeats of one seed with no model in them, which may all go one way."""
        return self.unit == "run" and not cell.cell.may_drift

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

    copied = {place for place, cell in enumerate(study.cells) if study.may_be_copies(cell)}
    means = [fmean(study.by_unit(cell)) for cell in study.cells]
    return [
        Effect(
            steps=[step(*each) for each in contrast.steps],
            estimate=found,
            doubt=doubt_of(contrast, found, study.cells),
            simple_effects=tuple(part.of(means) for part in contrast.parts),
        )
        for contrast, found in zip(contrasts, estimates_of(contrasts, by_unit, copied), strict=True)
    ]
