"""Builds a study's page, and publishes it with its replays. The page has no private files or prompts."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.engine import parallel_map
from cogpit.formatting import Grid, Heading, Precision, Report, counted
from cogpit.listener import Listener
from cogpit.reports.lessons import Lesson, StudyTable, lesson_of
from cogpit.reports.publishing import FRONT, OutputFolder, require_separate_folders, without_faults
from cogpit.reports.stored import level_columns
from cogpit.reports.study import cells_grid, effects_report, findings, measure_title
from cogpit.stats.study import CellResult, RatedStudy, reopen_study
from cogpit.store import match_folder, read_stored_replay
from cogpit.study.charts import Chart, cells_charts, effects_charts, game_charts, table_charts
from cogpit.study.method import method_report
from cogpit.study.summaries import MOST_RUNS, RunSummary, teams_by_cell
from cogpit.web.pages import page, replay_page, report_data
from cogpit_referee.replay.records import write_whole

_REPLAY_PAGE = "replays/MATCH.html"


class _Section(NamedTuple):
    title: str
    report: Report
    charts: Sequence[Chart] = ()


class StudyPage(NamedTuple):
    study: RatedStudy
    sections: list[_Section]
    # The game's own tables, each with the rows of all the cells.
    tables: list[StudyTable]

    @property
    def charts(self) -> list[Chart]:
        return [chart for section in self.sections for chart in section.charts]

    def html(self, link: str | None) -> str:
        """Returns the page as HTML. `link` is a replay's URL with MATCH for the match's id, or None for no links."""
        study, record = self.study, self.study.record
        runs = f"{counted(record.seeds, 'seed')}, {counted(record.repeats, 'repeat')}"
        data = {
            "title": record.title,
            "facts": [
                record.game,
                counted(len(record.cells), "cell"),
                runs,
                counted(study.matches, "match", "matches"),
            ],
            "findings": findings(study),
            "sections": [
                {
                    "title": title,
                    "report": report_data(report),
                    "charts": [chart._asdict() for chart in charts],
                }
                for title, report, charts in self.sections
            ],
            "link": link,
            "measure": measure_title(study.analyses[0].measure),
            "order": "lowest" if study.analyses[0].less_is_better is None else "worst",
            "cells": [
                {"title": result.cell.title, "runs": _run_rows(study, result)} for result in study.cells
            ],
        }
        return page("paper/study", record.game, data)


async def study_page(study: RatedStudy, listener: Listener, *, may_keep: bool = False) -> StudyPage:
    """Returns the study's page. With `may_keep`, it saves what took long to work out in the study's folder."""
    sections, tables = [], []
    for analysis in study.analyses:
        title = f"The {measure_title(analysis.measure)} in each cell"
        sections.append(_Section(title, [cells_grid(study, analysis)], list(cells_charts(study, analysis))))
        if analysis.effects:
            heading, *report = effects_report(analysis)
            assert isinstance(heading, Heading)
            sections.append(_Section(heading.text, report, list(effects_charts(study, analysis))))
    if study.cells[0].runs:
        teams = await teams_by_cell(study, listener, may_keep=may_keep)
        sections.append(
            _Section("How the matches went", _figures_table(study, teams), list(game_charts(study, teams)))
        )
        for section, table in _game_tables(study, teams):
            sections.append(section)
            tables.append(table)
    return StudyPage(study, [*sections, _Section("Method", method_report(study))], tables)


def _game_tables(
    study: RatedStudy, teams: Sequence[Sequence[RunSummary]]
) -> Iterator[tuple[_Section, StudyTable]]:
    """Yields each of the game's own tables that has rows: as a section of the page, and with all the cells' rows."""
    cells = [
        (result.cell.title, levels, own[0].tables)
        for result, levels, own in zip(study.cells, level_columns(study.record), teams, strict=True)
        if own
    ]
    for place in range(len(cells[0][2]) if cells else 0):
        titled = [(title, tables[place]) for title, _, tables in cells if tables[place].rows]
        if not titled:
            continue
        first, rows = (
            titled[0][1],
            [levels | row for _, levels, tables in cells for row in tables[place].rows],
        )
        whole = first._replace(columns=[*cells[0][1], *first.columns], rows=rows)
        if first.is_a_chart:
            yield _Section(first.title, [first.note], list(table_charts(titled))), whole
            continue
        label, *figures = first.columns
        # A fitted value that is nearly zero should show as zero, so only each column's largest value counts.
        precisions = {
            column: Precision.fitting([max(abs(row.get(column) or 0) for row in rows)]) for column in figures
        }
        shown = [
            [title, row[label], *(precisions[column].mean(row.get(column)) for column in figures)]
            for title, table in titled
            for row in table.rows
        ]
        headings = [column.replace("_", " ") for column in figures]
        yield _Section(first.title, [first.note, Grid(["cell", label, *headings], shown, headings)]), whole


def _run_rows(study: RatedStudy, cell: CellResult) -> list[list[Any]]:
    """Returns a row for each match of the study cell, the worst first: its id, seed index, repeat and main value."""
    main = study.analyses[0]
    name, sign = main.measure.name, -1 if main.less_is_better else 1
    ordered = sorted(cell.runs, key=lambda run: (name not in run.values, sign * run.values.get(name, 0)))
    return [
        [run.match, run.seed_index, run.repeat, main.precision.single(run.values.get(name))]
        for run in ordered
    ]


def _figures_table(study: RatedStudy, teams_by_cell: Sequence[Sequence[RunSummary]]) -> Report:
    """Returns a table of the game's own figures for each cell of the study, with a note on how to read it.

    Cells that are compared with the same reference programs are grouped, and those programs are listed once.
    """
    lesson = lesson_of(study.record.game)
    names = lesson.profile or list(
        dict.fromkeys(name for teams in teams_by_cell for team in teams for name in team.figures)
    )

    everyone = [team for teams in teams_by_cell for team in teams]
    of_results = _precision_of(study, lesson.measure, [team.result for team in everyone])
    # The columns of a profile are all one quantity, such as the variance of orders.
    precisions = {
        name: _precision_of(
            study, name, [team.figures.get(key, 0) for team in everyone for key in lesson.profile or [name]]
        )
        for name in names
    }

    def row(title: str, team: RunSummary) -> list[str]:
        figures = (precisions[name].mean(team.figures.get(name)) for name in names)
        return [title, of_results.mean(team.result), *figures]

    rows = []
    with_runs = [(result, teams) for result, teams in zip(study.cells, teams_by_cell, strict=True) if teams]
    for beside, cells in _grouped_by_programs(with_runs):
        rows += [row(result.cell.title, teams[0]) for result, teams in cells]
        rows += [row(f"for comparison: {team.name}", team) for team in beside]
    headings = [lesson.measure, *names]
    notes = (
        [f"The columns from {names[0]} onwards give the {lesson.profile_title.lower()} within a match."]
        if lesson.profile
        else []
    )
    notes.append("Each number is a mean over matches.")
    if len(study.cells[0].runs) > MOST_RUNS:
        notes.append(f"This table and the charts use the first {MOST_RUNS} matches of each cell.")
    if lesson.profile:
        notes.append(
            'Each row marked "for comparison" is simulated with the settings and seeds of the cells above it.'
        )
    return [Grid(["team", *headings], rows, right=headings), " ".join(notes)]


def _precision_of(study: RatedStudy, title: str, values: Sequence[float]) -> Precision:
    """Returns the precision that the quantity with this title has elsewhere, or else one that fits its values."""
    known = {measure_title(analysis.measure): analysis.precision for analysis in study.analyses}
    scores = Precision.of_scores(study.record.game)
    # Where the score is a count, such as of dishes, the lesson's result is that count.
    is_the_score = title == Lesson.measure or (
        scores.is_a_count and title == lesson_of(study.record.game).measure
    )
    return scores if is_the_score else known.get(title.lower()) or Precision.fitting(values)


_Cells = list[tuple[CellResult, Sequence[RunSummary]]]


def _grouped_by_programs(cells: _Cells) -> list[tuple[Sequence[RunSummary], _Cells]]:
    groups: dict[str, _Cells] = {}
    for result, teams in cells:
        groups.setdefault(json.dumps(teams[1:]), []).append((result, teams))
    return [(group[0][1][1:], group) for group in groups.values()]


async def publish_study(folder: Path, out: Path, listener: Listener) -> None:
    require_separate_folders(out, folder, None, "the study")
    study, site = reopen_study(folder), OutputFolder(out, [FRONT])
    page, matches = await study_page(study, listener), study.rated_matches()
    places = [
        (match_folder(folder, match), site.path_for(_REPLAY_PAGE.replace("MATCH", match)))
        for match in matches
    ]
    await parallel_map(_write_replay_page, places, listener, unit="replays")
    write_whole(site.path_for(FRONT), [page.html(_REPLAY_PAGE)])
    site.remove_stale_files()


def _write_replay_page(match: Path, out: Path) -> None:
    write_whole(out, [replay_page(without_faults(read_stored_replay(match)))])
