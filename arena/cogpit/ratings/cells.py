"""What a study's results say of each cell."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean, variance
from typing import Any, NamedTuple

from cogpit.matches.seat_kinds import SCRIPTED
from cogpit.ratings.eligibility import missable_stats
from cogpit.store import Cell, Store, StudyRecord
from cogpit_referee.formats import Results
from cogpit_referee.game import Game
from cogpit_referee.registry import find_game

TEAM = "team"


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
