"""Works out what a study's charts show: each cell's mean, the effects, and each cell's runs turn by turn."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from cogpit.engine import parallel_map
from cogpit.formatting import counted
from cogpit.listener import Listener
from cogpit.match.simulate import best_team, fit_baselines
from cogpit.reports.lessons import Lesson, Run, lesson_of, played, simulated, whole_team
from cogpit.reports.study import measure_of, title_of
from cogpit.stats.study import RatedStudy
from cogpit.store import match_folder, read_stored_replay
from cogpit.web.chart import (
    BLUE,
    INK,
    Bar,
    Panel,
    Pen,
    interval_chart,
    line_chart,
    powers_of_ten,
    round_ticks,
)
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game

# Only this many of a cell's runs are charted. The programs that it is compared with play those runs' seeds.
MOST_RUNS = 200
# The best baseline is chosen on this many of those seeds.
CHOOSING_SEEDS = 22
PERCENTILES = (10, 25, 50, 75, 90)

# The pens of a cell's own team and of each team that it is compared with, and the pen of a target such as demand.
_PENS = (Pen(BLUE, 2.2), Pen("#007a5a", 1.5, "7 3"), Pen("#c4500a", 1.5, "8 3 2 3"))
_TARGET_PEN = Pen(INK, 1.2, "2 2")


class Chart(NamedTuple):
    """A chart's file name without `.svg`, and its SVG text."""

    name: str
    drawing: str


class Fan(NamedTuple):
    """The spread of one charted quantity over many matches, as percentiles for each turn."""

    name: str
    # A dashed line is a target that the other lines should follow, such as demand.
    dashed: bool
    # For each of PERCENTILES, a value for each turn.
    percentiles: list[list[float]]

    @property
    def median(self) -> list[float]:
        return self.percentiles[len(PERCENTILES) // 2]


class RunSummary(NamedTuple):
    """A summary of many matches: those of one cell of a study, or those of a reference program on the same seeds."""

    name: str
    runs: int
    fans: list[Fan]
    # The means of the lesson's figures, and of its result.
    figures: dict[str, float]
    result: float


async def teams_by_cell(study: RatedStudy, listener: Listener) -> list[list[RunSummary]]:
    """Returns, for each study cell, a summary of up to 200 of its matches, followed by those of any reference programs.

    It warns of replays that cannot be read. A cell's list is empty if none of its replays can be.
    """
    record, count = study.record, min(MOST_RUNS, len(study.cells[0].runs))
    tasks = []
    for result in study.cells:
        matches = (
            record.match_of(result.cell, run.seed_index, run.repeat).match for run in result.runs[:count]
        )
        tasks.append(
            ([match_folder(study.folder, match).resolve() for match in matches], result.cell.settings)
        )
    found = await parallel_map(_teams_of, tasks, listener, matches_each=max(1, count))
    if damage := [why for _, lost in found for why in lost]:
        listener.warn(
            f"the charts leave out {counted(len(damage), 'match', 'matches')}. The first: {damage[0]}"
        )
    return [teams for teams, _ in found]


def _teams_of(folders: Sequence[Path], settings: Mapping[str, object]) -> tuple[list[RunSummary], list[str]]:
    """Returns the summaries of a cell and of its reference teams, and a message on each match that is left out."""
    runs, damage = [], []
    for folder in folders:
        try:
            runs.append(played(read_stored_replay(folder)))
        except Mistake as why:
            damage.append(str(why))
    if not runs:
        return [], damage
    lesson = lesson_of(runs[0].game.name)
    seeds = list(dict.fromkeys(run.game.seed for run in runs))
    beside = _reference_teams(runs[0].game.name, json.dumps(settings), tuple(seeds)) if lesson.profile else []
    return [_summarise("this cell", runs, lesson), *beside], damage


@lru_cache(32)
def _reference_teams(game_name: str, settings_text: str, seeds: Sequence[int]) -> list[RunSummary]:
    """Simulates and summarises the teams that a study's results are compared with, on the given seeds.

    They are the best baseline, and each reference group of the game that has several teams, such as simulated people.
    """
    game, lesson = find_game(game_name), lesson_of(game_name)
    settings = game.settings_type.parse(json.loads(settings_text))
    sample = game(seeds[0], settings)
    best_name = best_team(fit_baselines(game, settings), game, settings, seeds[:CHOOSING_SEEDS])
    best = whole_team(sample, best_name, "")
    teams = []
    for reference in [best, *(group for group in lesson.references(sample) if len(group.teams) > 1)]:
        # Every team plays, and every seed is met equally often.
        count = len(seeds) * math.ceil(len(reference.teams) / len(seeds))
        pairs = itertools.islice(
            zip(itertools.cycle(seeds), itertools.cycle(reference.teams), strict=False), count
        )
        runs = [simulated(game(seed, settings), team, sample.turns) for seed, team in pairs]
        teams.append(
            _summarise(
                f"{best.name}, the best baseline" if reference is best else reference.name, runs, lesson
            )
        )
    return teams


def _summarise(name: str, runs: Sequence[Run[Any]], lesson: Lesson[Any]) -> RunSummary:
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
    return RunSummary(name, len(runs), fans, means, fmean(lesson.result(run.game) for run in runs))


def cells_chart(study: RatedStudy) -> Chart:
    estimates = [(result.cell.title, study.estimate_of(result)) for result in study.cells]
    bars = [Bar(title, estimate, True) for title, estimate in estimates if estimate]
    return Chart(
        "cells", interval_chart(f"Mean {measure_of(study)} of each cell, with its 95% interval", bars)
    )


def effects_chart(study: RatedStudy) -> Chart:
    bars = [
        Bar(title_of(effect) + (" (in doubt)" if effect.doubt else ""), effect.estimate, effect.is_a_finding)
        for effect in study.effects
    ]
    title = f"Effects on the {measure_of(study)}, with joint 95% intervals. A filled point is a finding"
    return Chart("effects", interval_chart(title, bars, marks_zero=True))


def game_charts(study: RatedStudy, teams_by_cell: Sequence[Sequence[RunSummary]]) -> Iterator[Chart]:
    """Yields a turn-by-turn chart for each study cell that has finished matches. All the charts have the same axes."""
    lesson, everyone = lesson_of(study.record.game), [team for teams in teams_by_cell for team in teams]
    rows = [row for teams in teams_by_cell if teams for fan in teams[0].fans for row in fan.percentiles]
    rows += [fan.median for team in everyone for fan in team.fans]
    last_turn, ticks = max([2, *map(len, rows)]) - 1, round_ticks([0, *itertools.chain(*rows)], 4)
    blank = Panel("", last_turn, ticks, [], x_title=find_game(study.record.game).turn_name)
    profile_ticks = powers_of_ten([team.figures.get(name, 0) for team in everyone for name in lesson.profile])
    for number, (result, teams) in enumerate(zip(study.cells, teams_by_cell, strict=True), 1):
        if teams:
            panels = _fan_panels(teams, blank)
            if lesson.profile:
                panels.append(_profile_panel(teams, lesson, profile_ticks))
            title = f"{lesson.chart_title}: {result.cell.title}"
            yield Chart(f"cell-{number}", line_chart(title, panels, _legend(teams)))


def _fan_panels(teams: Sequence[RunSummary], blank: Panel) -> list[Panel]:
    """Returns a copy of `blank` per non-target quantity, with all teams' medians and the first's percentile bands."""
    panels: list[Panel] = []
    targets = [(fan.median, _TARGET_PEN) for fan in teams[0].fans if fan.dashed]
    for place, fan in enumerate(teams[0].fans):
        if not fan.dashed:
            lines = [(team.fans[place].median, pen) for team, pen in zip(teams, _PENS, strict=False)][::-1]
            if targets:
                lines.append(targets[len(panels) % len(targets)])
            bands = [(fan.percentiles[depth], fan.percentiles[-1 - depth]) for depth in (0, 1)]
            panels.append(blank._replace(title=fan.name, lines=lines, bands=bands))
    return panels


def _profile_panel(teams: Sequence[RunSummary], lesson: Lesson[Any], ticks: Sequence[float]) -> Panel:
    """Returns a log-scale chart panel with a line for each team, through the figures that `lesson.profile` names."""
    title, names = f"{lesson.profile_title} (log scale)", lesson.profile
    profiles = [[team.figures.get(name, 0) for name in names] for team in teams]
    lines = list(zip(profiles, _PENS, strict=False))[::-1]
    return Panel(title, max(1, len(names) - 1), ticks, lines, x_names=names, is_logarithmic=True)


def _legend(teams: Sequence[RunSummary]) -> list[tuple[str, Pen]]:
    own = f"median of {counted(teams[0].runs, 'run')}, with their middle 50% and 80%"
    entries = list(zip([own, *(team.name for team in teams[1:])], _PENS, strict=False))
    targets = " or ".join(fan.name for fan in teams[0].fans if fan.dashed)
    return [*entries, (targets, _TARGET_PEN)] if targets else entries
