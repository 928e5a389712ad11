"""The game's own figures for each cell of a study: how its runs spread turn by turn, beside some programs."""

import contextlib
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
from cogpit.stats.intervals import Estimate
from cogpit.stats.study import RatedStudy
from cogpit.store import match_folder
from cogpit.web import svg
from cogpit.web.svg import DIM, GRID, INK, Axis, line, text, tick_label
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replay.reading import read_replay

# The figures are from a cell's first runs, and the programs beside it play the seeds of those.
MOST_RUNS = 200
# The best baseline is chosen on the first of those seeds.
CHOOSING_SEEDS = 22
PERCENTILES = (10, 25, 50, 75, 90)

WIDTH = 960
_ROW, _LONGEST_LABEL = 22, 70
_BLUE, _BANDS = "#0b5394", ("#d6e4f3", "#a3c2e4")
# The colour, width and dashes of a cell's own team, and of each that is beside it.
_PENS = ((_BLUE, 2.2, "none"), ("#007a5a", 1.5, "7 3"), ("#c4500a", 1.5, "8 3 2 3"))
_FOLLOWED = (INK, 1.2, "2 2")
_TOP, _BOTTOM, _HEIGHT = 52, 196, 262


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


class Chart(NamedTuple):
    # The stem of its file.
    name: str
    drawing: str


class _Bar(NamedTuple):
    label: str
    estimate: Estimate
    is_filled: bool


def cells_chart(study: RatedStudy) -> Chart:
    bars = [_Bar(each.cell.title, found, True) for each in study.cells if (found := study.estimate_of(each))]
    return Chart(
        "cells", _intervals(f"Mean {measure_of(study)} of each cell, with its 95% interval", bars, [])
    )


def effects_chart(study: RatedStudy) -> Chart:
    bars = [
        _Bar(title_of(each) + (" (in doubt)" if each.doubt else ""), each.estimate, each.is_a_finding)
        for each in study.effects
    ]
    title = f"Effects on the {measure_of(study)}, with joint 95% intervals. A filled point is a finding"
    return Chart("effects", _intervals(title, bars, [0]))


def _intervals(title: str, bars: Sequence[_Bar], marked: list[float]) -> str:
    """`marked` has the values that get a line across all the bars."""
    labels = [
        each.label if len(each.label) <= _LONGEST_LABEL else f"{each.label[: _LONGEST_LABEL - 1]}…"
        for each in bars
    ]
    left, bottom = 20 + svg.LETTER * max(map(len, labels)), 36 + _ROW * len(bars)
    ends = [end for each in bars for end in each.estimate if end is not None]
    across = Axis(svg.round_ticks([*ends, *marked], 6), left + 14, WIDTH - 36)
    parts = [text(8, 20, title, font_weight="bold")]
    for tick in across.ticks:
        x = across.place(tick)
        parts += [
            line([(x, 32), (x, bottom)], INK if tick in marked else GRID),
            text(x, bottom + 16, tick_label(tick), "middle", DIM),
        ]
    for row, (label, (_, (mean, low, high), is_filled)) in enumerate(zip(labels, bars, strict=True)):
        y, colour = 36 + _ROW * (row + 0.5), _BLUE if is_filled else DIM
        parts.append(text(left, y + 4, label, "end"))
        if low is not None and high is not None:
            parts.append(line([(across.place(low), y), (across.place(high), y)], colour, 2))
        fill = colour if is_filled else "white"
        parts.append(
            svg.element(
                "circle", cx=across.place(mean), cy=y, r=4, fill=fill, stroke=colour, stroke_width=1.5
            )
        )
    return svg.document(title, WIDTH, bottom + 26, parts)


def game_charts(study: RatedStudy, teams_by_cell: Sequence[Sequence[Team]]) -> Iterator[Chart]:
    """One for each cell. All have the same axes."""
    lesson, everyone = lesson_of(study.record.game), [team for teams in teams_by_cell for team in teams]
    own = [
        value
        for teams in teams_by_cell
        for team in teams[:1]
        for fan in team.fans
        for row in fan.percentiles
        for value in row
    ]
    medians = [value for team in everyone for fan in team.fans for value in fan.median]
    profiles = [team.figures.get(name, 0) for team in everyone for name in lesson.profile]
    scales = _Scales(
        turn_name=find_game(study.record.game).turn_name,
        turns=max((len(fan.median) for team in everyone for fan in team.fans), default=1),
        up=Axis(svg.round_ticks([0, *own, *medians], 4), _BOTTOM, _TOP),
        profile=Axis(svg.powers_of_ten(profiles), _BOTTOM, _TOP, is_logarithmic=True),
    )
    for number, (each, teams) in enumerate(zip(study.cells, teams_by_cell, strict=True), 1):
        if teams:
            yield Chart(f"cell-{number}", _cell_chart(each.cell.title, teams, lesson, scales))


class _Scales(NamedTuple):
    turn_name: str
    turns: int
    up: Axis
    profile: Axis


def _cell_chart(cell: str, teams: Sequence[Team], lesson: Lesson[Any], scales: _Scales) -> str:
    title, own = f"{lesson.chart_title}: {cell}", teams[0]
    panels = [place for place, fan in enumerate(own.fans) if not fan.dashed]
    followed = [fan for fan in own.fans if fan.dashed]
    right = WIDTH - (230 if lesson.profile else 0)
    width = (right - 46) / len(panels)
    parts = [text(8, 20, title, font_weight="bold")]
    parts += [text(40, scales.up.place(tick) + 4, tick_label(tick), "end", DIM) for tick in scales.up.ticks]
    for column, place in enumerate(panels):
        across = Axis([0, max(1, scales.turns - 1)], 46 + column * width, 46 + (column + 1) * width - 16)
        parts += _fan_panel([team.fans[place] for team in teams], across, scales)
        if followed:
            parts.append(
                line(_points(followed[column % len(followed)].median, across, scales.up), *_FOLLOWED)
            )
    if lesson.profile:
        parts += _profile_panel(
            teams, lesson, Axis([0, len(lesson.profile) - 1], right + 56, WIDTH - 22), scales.profile
        )
    return svg.document(title, WIDTH, _HEIGHT, [*parts, *_legend(teams, followed)])


def _points(values: Sequence[float], across: Axis, up: Axis) -> list[svg.Point]:
    return [(across.place(place), up.place(value)) for place, value in enumerate(values)]


def _frame(title: str, across: Axis, up: Axis) -> list[str]:
    grid = [line([(across.start, up.place(tick)), (across.end, up.place(tick))], GRID) for tick in up.ticks]
    return [*grid, text((across.start + across.end) / 2, _TOP - 9, title, "middle")]


def _fan_panel(fans: Sequence[Fan], across: Axis, scales: _Scales) -> list[str]:
    """The first fan is drawn whole, and the others by their medians."""
    own, up = fans[0], scales.up
    parts = _frame(own.name, across, up)
    turns = [
        tick for tick in svg.round_ticks(across.ticks, 4) if tick <= across.ticks[-1] and tick == int(tick)
    ]
    parts += [text(across.place(turn), _BOTTOM + 15, tick_label(turn), "middle", DIM) for turn in turns]
    parts.append(text((across.start + across.end) / 2, _BOTTOM + 30, scales.turn_name, "middle", DIM))
    for depth, colour in enumerate(_BANDS):
        lower, upper = (_points(own.percentiles[side], across, up) for side in (depth, -1 - depth))
        parts.append(svg.area(lower + upper[::-1], colour))
    medians = [line(_points(fan.median, across, up), *pen) for fan, pen in zip(fans, _PENS, strict=False)]
    return parts + medians[::-1]


def _profile_panel(teams: Sequence[Team], lesson: Lesson[Any], across: Axis, up: Axis) -> list[str]:
    parts = _frame(f"{lesson.profile_title} (log scale)", across, up)
    parts += [text(across.start - 6, up.place(tick) + 4, tick_label(tick), "end", DIM) for tick in up.ticks]
    for place, name in enumerate(lesson.profile):
        parts.append(
            text(across.place(place), _BOTTOM + 15 + 15 * (place % 2), name, "middle", DIM, font_size=10.5)
        )
    for team, pen in reversed(list(zip(teams, _PENS, strict=False))):
        parts.append(line(_points([team.figures.get(name, 0) for name in lesson.profile], across, up), *pen))
    return parts


def _legend(teams: Sequence[Team], followed: Sequence[Fan]) -> list[str]:
    own = f"median of {counted(teams[0].runs, 'run')}, with their middle 50% and 80%"
    entries = list(zip([own, *(team.name for team in teams[1:])], _PENS, strict=False))
    if followed:
        entries.append((" or ".join(fan.name for fan in followed), _FOLLOWED))
    parts, x, y = [], 46.0, _HEIGHT - 12
    for words, pen in entries:
        parts += [line([(x, y - 4), (x + 28, y - 4)], *pen), text(x + 34, y, words)]
        x += 44 + 0.9 * svg.LETTER * len(words)
    return parts
