"""Rates a study: each cell's figures and each factor's effects, on every measure, with any reasons to doubt them."""

import contextlib
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean, median, variance
from typing import Any, NamedTuple

from cogpit.formatting import Precision, share
from cogpit.players.kinds import SCRIPTED
from cogpit.stats.conduct import missable_stats
from cogpit.stats.contrasts import TAIL_WITHIN_LEVELS, Contrast, Factorial, LevelIndex, Sample, estimate_of
from cogpit.stats.intervals import TAIL, Estimate
from cogpit.store import Cell, Effort, Level, Measure, Store, StudyRecord
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replay.formats import Results

# A cell with a greater share of fallbacks than this says little about its players.
MOST_FALLBACKS = 0.05
# Two cells count as played at different times if more than this share of their matches were.
MOST_APART = 0.25


class RunResult(NamedTuple):
    """The result of one match in one cell of a study."""

    match: str
    seed_index: int
    repeat: int
    # By the name of each measure, its value. A measure that has none in this match is left out.
    values: Mapping[str, float]
    fell_back: bool
    # The number of the invocation of the command in which the match was begun.
    sitting: int


@dataclass(eq=False)
class CellResult:
    cell: Cell
    # Only the runs that every cell has finished.
    runs: list[RunResult] = field(default_factory=list)
    # These three are counted over the seats in those runs that no baseline played.
    decisions: int = 0
    fallbacks: int = 0
    retries: int = 0
    # By a model's id, the model names that the service gave in its answers.
    served: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The cost of all its finished matches, or None if a model has no price.
    cost_usd: float | None = 0.0

    def add_cost(self, results: Results) -> None:
        for seat in results["seats"]:
            cost = seat["model"]["cost_usd"]
            self.cost_usd = None if cost is None or self.cost_usd is None else round(self.cost_usd + cost, 10)

    def add_seats(self, results: Results, efforts: Mapping[int, Effort], game: type[Game[Any]]) -> bool:
        """Adds a match's decisions, failures and model names. Returns whether any non-baseline missed a reply."""
        fell_back = False
        self.retries += sum(sum(effort.retries.values()) for effort in efforts.values())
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

    @property
    def retry_share(self) -> float:
        return self.retries / max(1, self.decisions)

    def runs_with(self, measure: Measure) -> list[RunResult]:
        return [run for run in self.runs if measure.name in run.values]

    def by_seed(self, measure: Measure) -> dict[int, list[float]]:
        values = defaultdict(list)
        for run in self.runs_with(measure):
            values[run.seed_index].append(run.values[measure.name])
        return values


def value_in(results: Results, measure: Measure) -> float | None:
    """Returns the value of a measure that a match's results hold, or None if that is not a number there."""
    seats = [seat for seat in results["seats"] if measure.covers(seat["role"])]
    if measure.source == "summary":
        found = [results["summary"].get(measure.figure)]
    else:
        found = [
            seat["score"] if measure.source == "score" else seat["stats"].get(measure.figure)
            for seat in seats
        ]
    return mean_of_numbers(found)


def mean_of_numbers(values: Sequence[object]) -> float | None:
    """Returns the mean of those values that are numbers, with true as 1, or None if none is."""
    numbers = [value for value in values if isinstance(value, int | float)]
    return fmean(numbers) if numbers else None


def read_cells(record: StudyRecord, store: Store) -> tuple[list[CellResult], int, set[str]]:
    """Returns each cell's results on the seeds and repeats that all cells finished, and a count of all results.

    The third value has the names of the measures whose values have yet to be worked out for some of those matches.
    """
    cells, finished, game = list(map(CellResult, record.cells)), 0, find_game(record.game)
    stored, unmeasured = store.measured(), set[str]()
    for seed_index, repeat in record.runs():
        matches = [record.match_of(cell, seed_index, repeat).match for cell in record.cells]
        found = list(map(store.results, matches))
        for cell, match, results in zip(cells, matches, found, strict=True):
            if results:
                finished += 1
                cell.add_cost(results)
            if results and all(found):
                fell_back = cell.add_seats(results, store.efforts(match), game)
                values: dict[str, float] = {}
                for measure in record.measures:
                    if measure.is_stored and (match, measure.name) not in stored:
                        unmeasured.add(measure.name)
                    value = (
                        stored.get((match, measure.name)) if measure.is_stored else value_in(results, measure)
                    )
                    values |= {} if value is None else {measure.name: value}
                cell.runs.append(
                    RunResult(match, seed_index, repeat, values, fell_back, store.sitting_of(match))
                )
    return cells, finished, unmeasured


def _fallback_doubt(
    contrast: Contrast, found: Estimate, cells: Sequence[CellResult], measure: Measure
) -> str:
    worst = max((cells[index] for index in contrast.signs), key=lambda cell: cell.fallback_share)
    doubt = f"fallbacks: a baseline made {share(worst.fallback_share)} of the players' decisions in {worst.cell.title}"
    if worst.fallback_share > MOST_FALLBACKS:
        return doubt
    if not (found.sign and worst.fallback_share):
        return ""
    # A few fallbacks cast no doubt if most runs had none, and those show most of the effect by themselves.
    runs = {index: cells[index].runs_with(measure) for index in contrast.signs}
    clean = {index: [run.values[measure.name] for run in runs[index] if not run.fell_back] for index in runs}
    if any(2 * len(clean[index]) < len(runs[index]) for index in runs):
        return doubt
    return doubt if contrast.of({index: fmean(clean[index]) for index in clean}) / found.mean < 0.5 else ""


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
    # For an effect within one level of another factor, that factor and level.
    within: Step | None
    # None if a cell has no value of the measure.
    estimate: Estimate | None
    # What else may have caused it, or "". It completes "it may be due to ...".
    doubt: str
    # For an interaction, the first step's effect before and after the second step is taken.
    parts: tuple[float, ...]

    @property
    def is_a_finding(self) -> bool:
        return bool(self.estimate and self.estimate.sign) and not self.doubt


class CellFigures(NamedTuple):
    """The figures of one measure in one cell, or in several cells together. An unknown one is None."""

    runs: int
    estimate: Estimate | None
    median: float | None
    # The standard deviation between the repeats of a seed, pooled over seeds.
    sd: float | None
    worst: float | None


class Analysis:
    """The figures of a study's cells and the effects of its factors, on one measure."""

    def __init__(self, record: StudyRecord, cells: Sequence[CellResult], measure: Measure) -> None:
        self.measure = measure
        self.factorial = Factorial([len(levels) for levels in record.factors.values()])
        self._record, self._cells, self._game = record, cells, find_game(record.game)
        self._samples = list(map(self._sample_of, cells))
        self._ranges = [self._range_in(result.cell) for result in cells]

    @property
    def less_is_better(self) -> bool | None:
        """Returns whether a lower value is better, or None for a measure of the user's own, where that is unknown."""
        if self.measure.source not in ("score", "summary"):
            return None
        return self.measure.figure in self._game.costs_in_summary

    @cached_property
    def precision(self) -> Precision:
        """Returns how this measure is written in every table, sentence and chart of the study."""
        measure = self.measure
        if measure.source == "score":
            return Precision.of_scores(self._record.game)
        values = [run.values[measure.name] for cell in self._cells for run in cell.runs_with(measure)]
        is_a_count = not measure.is_a_rate and all(float(value).is_integer() for value in values)
        means = [cell.estimate.mean for cell in self.cells if cell.estimate]
        estimates = (effect.estimate for effect in (*self.effects, *self.simple_effects))
        clear_effects = [estimate.mean for estimate in estimates if estimate and estimate.sign]
        return Precision.fitting([*means, *clear_effects], is_a_count=is_a_count)

    def _sample_of(self, result: CellResult) -> Sample:
        if self._record.seeds > 1:
            return Sample({seed: fmean(values) for seed, values in result.by_seed(self.measure).items()})
        by_repeat = {run.repeat: run.values[self.measure.name] for run in result.runs_with(self.measure)}
        return Sample(by_repeat, result.cell.has_independent_runs, may_be_copies=not result.cell.may_drift)

    def _range_in(self, cell: Cell) -> tuple[float, float]:
        """Returns the least and the most that the measure can be in that cell."""
        measure, game = self.measure, self._game
        if measure.is_a_rate:
            return 0, 1
        with contextlib.suppress(Mistake):  # the game no longer takes those settings
            if measure.source != "function":
                settings = game.settings_type.parse(cell.settings)
                is_a_score = measure.source == "score"
                return game.score_range(settings) if is_a_score else game.range_of(measure.figure, settings)
        return -math.inf, math.inf

    def estimate(self, contrast: Contrast, tail: float = TAIL, claims: int = 1) -> Estimate | None:
        """Returns the contrast's mean, with an interval that stays within what is possible."""
        ends = [sorted(sign * end for end in self._ranges[cell]) for cell, sign in contrast.signs.items()]
        least, most = (contrast.weight * sum(side) for side in zip(*ends, strict=True))
        found = estimate_of(contrast, self._samples, tail, claims)
        return found and found.within(least, most)

    @cached_property
    def cells(self) -> list[CellFigures]:
        return [self._figures_of(index) for index in range(len(self._cells))]

    def _figures_of(self, index: int) -> CellFigures:
        by_seed = self._cells[index].by_seed(self.measure).values()
        if not (values := [value for on_a_seed in by_seed for value in on_a_seed]):
            return CellFigures(0, None, None, None, None)
        repeated = [on_a_seed for on_a_seed in by_seed if len(on_a_seed) > 1]
        freedom = [len(on_a_seed) - 1 for on_a_seed in repeated]
        return CellFigures(
            runs=len(values),
            estimate=self.estimate(Contrast((), {index: 1})),
            median=median(values),
            sd=math.sqrt(fmean(list(map(variance, repeated)), freedom)) if repeated else None,
            worst=None if self.less_is_better is None else (max if self.less_is_better else min)(values),
        )

    @cached_property
    def effects(self) -> list[Effect]:
        """Returns the effects and then the interactions. Their intervals hold at once, over all measures, at 95%."""
        return self._family(self.factorial.effects_and_interactions(), TAIL)

    @cached_property
    def simple_effects(self) -> list[Effect]:
        """Returns each effect within each level of another factor. Their intervals hold at once, at 99%."""
        return self._family(self.factorial.effects_within_levels(), TAIL_WITHIN_LEVELS)

    def _family(self, contrasts: Sequence[Contrast], tail: float) -> list[Effect]:
        claims = len(contrasts) * len(self._record.measures)
        return [self._effect(contrast, tail, claims) for contrast in contrasts] if self._cells[0].runs else []

    def _effect(self, contrast: Contrast, tail: float, claims: int) -> Effect:
        steps, within = list(map(self._step, contrast.steps)), contrast.within and self._step(contrast.within)
        if (found := self.estimate(contrast, tail, claims)) is None:
            return Effect(steps, within, None, "", ())
        doubts = [
            _fallback_doubt(contrast, found, self._cells, self.measure),
            _changed_model_doubt([self._cells[index] for index in contrast.signs]),
            _drift_doubt(contrast, self._cells),
        ]
        parts = map(self.estimate, self.factorial.parts_of(*contrast.steps) if len(steps) == 2 else ())
        means = tuple(part.mean for part in parts if part)
        return Effect(steps, within, found, "; or to ".join(filter(None, doubts)), means)

    def _step(self, index: LevelIndex) -> Step:
        name, levels = list(self._record.factors.items())[index[0]]
        return Step(name, levels[index[1]], levels[0])


class RatedStudy(NamedTuple):
    folder: Path
    record: StudyRecord
    cells: list[CellResult]
    # One for each measure. The first is that of the main measure.
    analyses: list[Analysis]
    # How many matches have a result.
    matches: int
    # The dollars spent by all its runs.
    spent: float
    # Why some matches have no result or no value of a measure, or "".
    unfinished: str
    # How many finished matches of its cells are on seeds or repeats that its file no longer has.
    left_out: int

    @property
    def unit(self) -> str:
        return "seed" if self.record.seeds > 1 else "run"

    @property
    def units(self) -> int:
        """Returns how many seeds, or with one seed how many runs, every cell has finished."""
        runs = self.cells[0].runs
        return len({run.seed_index for run in runs}) if self.unit == "seed" else len(runs)

    def rated_matches(self) -> list[str]:
        """Returns the ids of the matches that the study's figures come from."""
        return [run.match for result in self.cells for run in result.runs]


def rate_study(store: Store, why_unfinished: str = "") -> RatedStudy:
    record = store.state.study
    assert record
    cells, matches, unmeasured = read_cells(record, store)
    if missing := record.count() - matches:
        why_unfinished = why_unfinished or f"{missing} matches have no result"
    if unmeasured:
        why_unfinished = (
            why_unfinished or f"{', '.join(sorted(unmeasured))} has yet to be measured in some matches"
        )
    return RatedStudy(
        folder=store.folder,
        record=record,
        cells=cells,
        analyses=[Analysis(record, cells, measure) for measure in record.measures],
        matches=matches,
        spent=store.spent(),
        unfinished=why_unfinished,
        left_out=record.count_left_out(store.finished()),
    )


def reopen_study(folder: Path) -> RatedStudy:
    with Store.read(folder) as store:
        return rate_study(store)
