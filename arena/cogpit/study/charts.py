"""Works out what a study's charts show: the cells, the effects, the interactions, and the runs turn by turn."""

import itertools
from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import Any, NamedTuple

from cogpit.formatting import counted
from cogpit.reports.lessons import Lesson, StudyTable, lesson_of
from cogpit.reports.study import measure_title, title_of
from cogpit.stats.study import Analysis, RatedStudy
from cogpit.study.summaries import RunSummary
from cogpit.web.chart import (
    ERRATIC,
    INK,
    PENS,
    Bar,
    Panel,
    Pen,
    interaction_chart,
    interval_chart,
    line_chart,
    powers_of_ten,
    round_ticks,
)
from cogpit_referee.registry import find_game

# An interaction plot has room for this many levels along its axis, and a chart of a game's table for this many cells.
MOST_ALONG_THE_AXIS, CELLS_SIDE_BY_SIDE = 16, 4
# The pen of a target, such as demand.
_TARGET_PEN = Pen(INK, 1.2, "2 2")


class Chart(NamedTuple):
    """A chart's file name without `.svg`, and its SVG text."""

    name: str
    drawing: str


def _suffix(study: RatedStudy, analysis: Analysis) -> str:
    """Returns the end of a chart's file name: nothing for the main measure, and for any other its number."""
    return f"-measure-{place + 1}" if (place := study.analyses.index(analysis)) else ""


def cells_charts(study: RatedStudy, analysis: Analysis) -> Iterator[Chart]:
    """Yields the chart of a measure's cells, unless no cell has a value."""
    cells = zip(study.cells, analysis.cells, strict=True)
    if bars := [
        Bar(result.cell.title, own.estimate, True, own.median) for result, own in cells if own.estimate
    ]:
        title = f"The {measure_title(analysis.measure)} in each cell: mean (point), 95% interval, median (upright line)"
        yield Chart(f"cells{_suffix(study, analysis)}", interval_chart(title, bars, analysis.precision))


def effects_charts(study: RatedStudy, analysis: Analysis) -> Iterator[Chart]:
    """Yields the chart of a measure's effects, and an interaction plot for each pair of factors."""
    measure, suffix = measure_title(analysis.measure), _suffix(study, analysis)
    bars = [
        Bar(title_of(effect) + " (in doubt)" * bool(effect.doubt), effect.estimate, effect.is_a_finding)
        for effect in analysis.effects
        if effect.estimate
    ]
    if bars:
        title = f"Effects on the {measure}, with joint 95% intervals. A filled point is a finding"
        yield Chart(f"effects{suffix}", interval_chart(title, bars, analysis.precision, marks_zero=True))
    factors, levels = list(study.record.factors), list(study.record.factors.values())
    for pair in itertools.combinations([place for place in range(len(factors)) if levels[place][1:]], 2):
        along, drawn = sorted(pair, key=lambda place: -len(levels[place]))
        if len(levels[along]) > MOST_ALONG_THE_AXIS or len(levels[drawn]) > len(PENS):
            continue
        lines = [
            (
                f"{factors[drawn]} {level.name}",
                [
                    analysis.estimate(analysis.factorial.mean((drawn, index), (along, x)))
                    for x in range(len(levels[along]))
                ],
            )
            for index, level in enumerate(levels[drawn])
        ]
        if any(any(estimates) for _, estimates in lines):
            title = f"Mean {measure} by {factors[along]} and {factors[drawn]}, with 95% intervals"
            drawing = interaction_chart(title, factors[along], [level.name for level in levels[along]], lines)
            yield Chart(f"interaction-{pair[0] + 1}-{pair[1] + 1}{suffix}", drawing)


def game_charts(study: RatedStudy, teams_by_cell: Sequence[Sequence[RunSummary]]) -> Iterator[Chart]:
    """Yields a turn-by-turn chart for each study cell that has finished matches.

    The charts share their axes, but a cell whose values would flatten the others' gets an axis of its own.
    """
    lesson, everyone = lesson_of(study.record.game), [team for teams in teams_by_cell for team in teams]
    extents = [_extent_of(teams) for teams in teams_by_cell]
    largest = ERRATIC * median_low([high - low for low, high in extents if high > low] or [0])
    shared = round_ticks([end for low, high in extents if high - low <= largest for end in (low, high)], 4)
    last_turn = max([2, *(len(fan.median) for team in everyone for fan in team.fans)]) - 1
    profile_ticks = powers_of_ten([team.figures.get(name, 0) for team in everyone for name in lesson.profile])
    for number, (result, teams, (low, high)) in enumerate(
        zip(study.cells, teams_by_cell, extents, strict=True), 1
    ):
        if teams:
            is_erratic = high - low > largest
            ticks = round_ticks([low, high], 4) if is_erratic else shared
            panels = _fan_panels(
                teams, Panel("", last_turn, ticks, [], x_title=find_game(study.record.game).turn_name)
            )
            if lesson.profile:
                panels.append(_profile_panel(teams, lesson, profile_ticks))
            title = f"{lesson.chart_title}: {result.cell.title}" + " (on a scale of its own)" * is_erratic
            yield Chart(f"cell-{number}", line_chart(title, panels, _legend(teams)))


def _extent_of(teams: Sequence[RunSummary]) -> tuple[float, float]:
    """Returns the lowest and the highest value in the chart of a cell and its reference teams, zero included."""
    rows = [row for team in teams[:1] for fan in team.fans for row in fan.percentiles]
    values = [0, *itertools.chain(*rows, *(fan.median for team in teams for fan in team.fans))]
    return min(values), max(values)


def table_charts(by_cell: Sequence[tuple[str, StudyTable]]) -> Iterator[Chart]:
    """Yields charts of one of the game's own tables, with a panel on a logarithmic scale for each titled cell."""
    first = by_cell[0][1]
    line, turn, value = first.columns
    ticks = powers_of_ten([row[value] for _, table in by_cell for row in table.rows])
    pens = dict(zip(dict.fromkeys(row[line] for row in first.rows), PENS, strict=False))
    panels = []
    for title, table in by_cell:
        lines = [([row[value] for row in table.rows if row[line] == name], pen) for name, pen in pens.items()]
        panels.append(
            Panel(title, max(1, len(lines[0][0]) - 1), ticks, lines, x_title=turn, is_logarithmic=True)
        )
    for number, start in enumerate(range(0, len(panels), CELLS_SIDE_BY_SIDE), 1):
        title = f"{first.title} (log scale; a value of zero is drawn at the bottom)"
        drawing = line_chart(title, panels[start : start + CELLS_SIDE_BY_SIDE], list(pens.items()))
        yield Chart(f"table-{first.name}-{number}", drawing)


def _fan_panels(teams: Sequence[RunSummary], blank: Panel) -> list[Panel]:
    """Returns a copy of `blank` per non-target quantity, with all teams' medians and the first's percentile bands."""
    panels: list[Panel] = []
    targets = [(fan.median, _TARGET_PEN) for fan in teams[0].fans if fan.dashed]
    for place, fan in enumerate(teams[0].fans):
        if not fan.dashed:
            lines = [(team.fans[place].median, pen) for team, pen in zip(teams, PENS, strict=False)][::-1]
            if targets:
                lines.append(targets[len(panels) % len(targets)])
            bands = [(fan.percentiles[depth], fan.percentiles[-1 - depth]) for depth in (0, 1)]
            panels.append(blank._replace(title=fan.name, lines=lines, bands=bands))
    return panels


def _profile_panel(teams: Sequence[RunSummary], lesson: Lesson[Any], ticks: Sequence[float]) -> Panel:
    """Returns a log-scale chart panel with a line for each team, through the figures that `lesson.profile` names."""
    title, names = f"{lesson.profile_title} (log scale)", lesson.profile
    profiles = [[team.figures.get(name, 0) for name in names] for team in teams]
    lines = list(zip(profiles, PENS, strict=False))[::-1]
    return Panel(title, max(1, len(names) - 1), ticks, lines, x_names=names, is_logarithmic=True)


def _legend(teams: Sequence[RunSummary]) -> list[tuple[str, Pen]]:
    own = f"median of {counted(teams[0].runs, 'match', 'matches')} (the bands show the middle 50% and 80%)"
    entries = list(zip([own, *(team.name for team in teams[1:])], PENS, strict=False))
    targets = " or ".join(fan.name for fan in teams[0].fans if fan.dashed)
    return [*entries, (targets, _TARGET_PEN)] if targets else entries
