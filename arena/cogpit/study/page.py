"""Builds a study's page, and publishes it with its replays. The page has no private files or standing orders."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.formatting import Grid, Report, counted, figure, headed
from cogpit.listener import Listener, Progress
from cogpit.reports.lessons import lesson_of
from cogpit.reports.publishing import FRONT, OutputFolder, require_separate_folders, without_faults
from cogpit.reports.study import cells_grid, effects_grid, findings, measure_of, method, served_in
from cogpit.stats.study import CellResult, RatedStudy, reopen_study
from cogpit.store import match_folder, read_stored_replay
from cogpit.study.charts import (
    MOST_RUNS,
    Chart,
    RunSummary,
    cells_chart,
    effects_chart,
    game_charts,
    teams_by_cell,
)
from cogpit.web.league_page import settings_shown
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
            "measure": measure_of(study),
            "cells": [
                {"title": result.cell.title, "runs": _run_rows(study, result)} for result in study.cells
            ],
        }
        return page("paper/study", record.game, data)


async def study_page(study: RatedStudy, listener: Listener) -> StudyPage:
    has_runs = bool(study.cells[0].runs)
    sections = [_Section("Cells", [cells_grid(study)], [cells_chart(study)] if has_runs else [])]
    if study.effects:
        grids = [effects_grid(study, 1), *headed("Interactions", [effects_grid(study, 2)])]
        sections.append(_Section("Effects", grids, [effects_chart(study)]))
    if has_runs:
        teams = await teams_by_cell(study, listener)
        sections.append(
            _Section("How the runs went", _figures_table(study, teams), list(game_charts(study, teams)))
        )
    return StudyPage(study, [*sections, _Section("Method", _method(study))])


def _run_rows(study: RatedStudy, cell: CellResult) -> list[list[Any]]:
    """Returns a row for each match of the study cell, the worst first: its id, seed index, repeat and value."""
    ordered = sorted(cell.runs, key=lambda run: run.value, reverse=study.less_is_better)
    return [
        [
            study.record.match_of(cell.cell, run.seed_index, run.repeat).match,
            run.seed_index,
            run.repeat,
            figure(run.value),
        ]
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

    def row(title: str, team: RunSummary) -> list[str]:
        return [
            title,
            figure(team.result),
            *(figure(team.figures[name]) if name in team.figures else "" for name in names),
        ]

    rows = []
    with_runs = [(result, teams) for result, teams in zip(study.cells, teams_by_cell, strict=True) if teams]
    for beside, cells in _grouped_by_programs(with_runs):
        rows += [row(result.cell.title, teams[0]) for result, teams in cells]
        rows += [
            row(f"beside {'that' if len(cells) == 1 else 'those'}: {team.name}", team) for team in beside
        ]
    headings = [lesson.measure, *names]
    notes = (
        [f"After the first, each figure is a {lesson.profile_title.lower()} within a run."]
        if lesson.profile
        else []
    )
    notes.append("All are means over runs.")
    if len(study.cells[0].runs) > MOST_RUNS:
        notes.append(f"These figures and charts are from the first {MOST_RUNS} runs of each cell.")
    if lesson.profile:
        notes.append("The programs beside a cell are simulated under its settings, on the same seeds.")
    return [Grid(["", *headings], rows, right=headings), " ".join(notes)]


_Cells = list[tuple[CellResult, Sequence[RunSummary]]]


def _grouped_by_programs(cells: _Cells) -> list[tuple[Sequence[RunSummary], _Cells]]:
    groups: dict[str, _Cells] = {}
    for result, teams in cells:
        groups.setdefault(repr(teams[1:]), []).append((result, teams))
    return [(group[0][1][1:], group) for group in groups.values()]


def _method(study: RatedStudy) -> Report:
    record = study.record
    first = record.cells[0].settings
    shared = {
        key: value
        for key, value in first.items()
        if all(cell.settings[key] == value for cell in record.cells)
    }
    rows = [
        [
            cell.title,
            _players_in_words(study, cell.seats),
            ", ".join(
                f"{key} {value}"
                for key, value in cell.settings.items()
                if key not in shared and key not in cell.levels
            ),
        ]
        for cell in record.cells
    ]
    return [
        *method(study),
        "The SD is between runs on one seed. "
        "The share that fell back is of the decisions of seats that are no baselines.",
        f"Played with Cogpit {', '.join(record.versions)}. "
        f"Every cell has: {', '.join(settings_shown(record.game, shared))}.",
        *(f"{model} was answered as {' and as '.join(names)}." for model, names in served_in(study).items()),
        Grid(["cell", "players", "further settings"], rows),
    ]


def _players_in_words(study: RatedStudy, seats: Mapping[str, str]) -> str:
    players = {role: study.record.players[key] for role, key in seats.items()}
    names = {
        role: f"{player.name} on {player.model}" if player.model else player.name
        for role, player in players.items()
    }
    if len(set(names.values())) == 1:
        return f"all: {next(iter(names.values()))}"
    return "; ".join(f"{role}: {name}" for role, name in names.items())


async def publish_study(folder: Path, out: Path, listener: Listener) -> None:
    require_separate_folders(out, folder, None, "the study")
    study, site = reopen_study(folder), OutputFolder(out, [FRONT])
    page, matches = await study_page(study, listener), study.rated_matches()
    for done, match in enumerate(matches, 1):
        replay = without_faults(read_stored_replay(match_folder(folder, match)))
        write_whole(site.path_for(_REPLAY_PAGE.replace("MATCH", match)), [replay_page(replay)])
        listener.progress(Progress(done, len(matches), "replays"))
    write_whole(site.path_for(FRONT), [page.html(_REPLAY_PAGE)])
    site.remove_stale_files()
