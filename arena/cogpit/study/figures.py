"""The game's own figures for each cell of a study: how its runs spread turn by turn, beside some programs."""

import contextlib
import itertools
import json
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from cogpit.engine import parallel_map
from cogpit.listener import Listener
from cogpit.matches.fitness import best_team, fit_baselines
from cogpit.ratings.rated_study import RatedStudy
from cogpit.reports.lessons import Lesson, Run, lesson_of, whole_team
from cogpit.reports.runs import played, simulated
from cogpit.store import match_folder
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replays import read_replay

# The figures are from a cell's first runs, and the programs beside it play the seeds of those.
MOST_RUNS = 200
# The best baseline is chosen on the first of those seeds.
CHOOSING_SEEDS = 22
PERCENTILES = (10, 25, 50, 75, 90)


class Fan(NamedTuple):
    """One of the lesson's lines, over many runs."""

    name: str
    # It is what the other lines should follow.
    dashed: bool
    # For each of PERCENTILES, a value for each turn.
    percentiles: list[list[float]]

    @property
    def median(self) -> list[float]:
        return self.percentiles[len(PERCENTILES) // 2]


class Team(NamedTuple):
    """The runs of a cell, or of programs on the same seeds."""

    name: str
    runs: int
    fans: list[Fan]
    # The means of the lesson's figures, and of its result.
    figures: dict[str, float]
    result: float


async def teams_by_cell(study: RatedStudy, listener: Listener) -> list[list[Team]]:
    """For each cell, its own team and then those beside it. It has none if no replay of its can be read."""
    record, count = study.record, min(MOST_RUNS, len(study.cells[0].runs))
    tasks = []
    for each in study.cells:
        matches = (record.match_of(each.cell, run.seed_index, run.repeat).match for run in each.runs[:count])
        tasks.append(([match_folder(study.folder, match).resolve() for match in matches], each.cell.settings))
    teams = await parallel_map(_teams_of, tasks, listener, matches_each=max(1, count))
    if lost := sum(count - (each[0].runs if each else 0) for each in teams):
        listener.warn(
            f"{lost} replays are missing or damaged, and are not in the charts; run the study again"
        )
    return teams


def _teams_of(folders: Sequence[Path], settings: Mapping[str, object]) -> list[Team]:
    runs = []
    for folder in folders:
        with contextlib.suppress(Mistake):
            if (replay := read_replay(folder)).results:
                runs.append(played(replay))
    if not runs:
        return []
    lesson = lesson_of(runs[0].game.name)
    seeds = list(dict.fromkeys(run.game.seed for run in runs))
    beside = _programs(runs[0].game.name, json.dumps(settings), tuple(seeds)) if lesson.profile else []
    return [_team("this cell", runs, lesson), *beside]


@lru_cache(32)
def _programs(game_name: str, settings_text: str, seeds: Sequence[int]) -> list[Team]:
    """The best baseline, and the lesson's references that stand for people."""
    game, lesson = find_game(game_name), lesson_of(game_name)
    settings = game.settings_type.parse(json.loads(settings_text))
    sample = game(seeds[0], settings)
    best_name = best_team(fit_baselines(game, settings), game, settings, seeds[:CHOOSING_SEEDS])
    best = whole_team(sample, best_name, "")
    teams = []
    for reference in [best, *(each for each in lesson.references(sample) if len(each.teams) > 1)]:
        # Every team plays, and every seed is met equally often.
        count = len(seeds) * math.ceil(len(reference.teams) / len(seeds))
        pairs = itertools.islice(
            zip(itertools.cycle(seeds), itertools.cycle(reference.teams), strict=False), count
        )
        runs = [simulated(game(seed, settings), team, sample.turns) for seed, team in pairs]
        teams.append(
            _team(f"{best.name}, the best baseline" if reference is best else reference.name, runs, lesson)
        )
    return teams


def _team(name: str, runs: Sequence[Run[Any]], lesson: Lesson[Any]) -> Team:
    fans = []
    for lines in zip(*map(lesson.chart, runs), strict=True):
        turns = min(len(line.values) for line in lines)
        percentiles = np.percentile([line.values[:turns] for line in lines], PERCENTILES, axis=0).tolist()
        fans.append(Fan(lines[0].name, lines[0].dashed, percentiles))
    tables = [lesson.figures(run.game) for run in runs]
    known = {
        figure: [value for table in tables if (value := table[figure]) is not None] for figure in tables[0]
    }
    means = {figure: fmean(values) for figure, values in known.items() if values}
    return Team(name, len(runs), fans, means, fmean(lesson.result(run.game) for run in runs))
