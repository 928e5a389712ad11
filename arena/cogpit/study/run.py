"""Plays a study, and writes its method, its figures, its charts and its page."""

import json
import time
from pathlib import Path

from cogpit.engine import Job, Supervisor
from cogpit.listener import Listener
from cogpit.reports.export import write_csv
from cogpit.reports.publishing import file_name
from cogpit.reports.shown import DryRun
from cogpit.reports.stored import STUDY_PAGE
from cogpit.reports.study import as_json
from cogpit.runs.folder import folder_for
from cogpit.runs.run import RunOptions, open_run
from cogpit.stats.study import RatedStudy, rate_study
from cogpit.store import Store, StudyRecord
from cogpit.study.design import StudyDesign, StudyPlan
from cogpit.study.page import study_page
from cogpit_referee.errors import Stopped
from cogpit_referee.mistakes import read_input
from cogpit_referee.replay.records import write_whole

STUDIES = Path("studies")

METHOD, CHARTS = "method", "charts"


class _StartRecorder(Supervisor):
    """Records in which sitting, that is, in which use of the command, each match began.

    The matches on one seed and repeat count as begun together, so that a stop between two of them casts no doubt.
    """

    def __init__(self, store: Store, study: StudyRecord) -> None:
        self._store = store
        self._study = study
        # The time is a number that no earlier sitting has, even if the database that knew of them is lost.
        self._sitting = time.time_ns()
        self._begun: set[tuple[int, int]] = set()

    def begins(self, job: Job) -> None:
        if (run := (job.seed_index, job.repeat)) not in self._begun:
            self._begun.add(run)
            for cell in self._study.cells:
                if cell.may_drift:
                    self._store.note_begun(self._study.match_of(cell, *run).match, self._sitting)


async def run_study(design: StudyDesign, out: Path | None, options: RunOptions) -> RatedStudy | DryRun:
    """Plays the missing matches and writes the page, or with `options.dry_run` says what that would take."""
    async with open_run(folder_for(design.file, design.kind, out, STUDIES), design, options) as run:
        if options.dry_run:
            return run.forecast()
        record, unfinished = run.plan.study, ""
        write_method(run.plan, run.store.folder)
        supervisor = _StartRecorder(run.store, record)
        try:
            await run.play(run.plan.groups(), total=record.count(), supervisor=supervisor)
        except Stopped as why:
            unfinished = str(why)
        study = rate_study(run.store, unfinished)
        await write_files(study, options.listener)
        return study


def write_method(plan: StudyPlan, folder: Path) -> None:
    """Writes the `method` folder: the study file, the seed, the prompts, and each cell's players and settings."""
    (method := folder / METHOD).mkdir(exist_ok=True)
    write_whole(method / "study.toml", [read_input(plan.design.file, "study file")])
    players = {}
    for key, entrant in plan.entrants.items():
        player = entrant.occupant
        players[key] = plan.study.players[key].model_dump()
        for what, text in {"orders": player.standing_orders, "rules": player.rules}.items():
            if text:
                players[key][what] = name = f"{file_name(player.name)}-{key[:8]}-{what}.txt"
                write_whole(method / name, [text, "\n"])
    cells = [cell.model_dump(include={"levels", "settings", "seats"}) for cell in plan.study.cells]
    facts = {"cogpit": plan.study.versions, "seed": plan.players.seed, "players": players, "cells": cells}
    write_whole(method / "method.json", [json.dumps(facts, indent=1), "\n"], secret=True)


async def write_files(study: RatedStudy, listener: Listener) -> None:
    folder, figures = study.folder, as_json(study)
    write_whole(folder / "study.json", [json.dumps(figures, indent=1), "\n"])
    cells = [
        {f"level_{factor}": level for factor, level in cell.cell.levels.items()}
        | {key: row[key] for key in row if key != "levels"}
        for cell, row in zip(study.cells, figures["cells"], strict=True)
    ]
    write_csv(folder / "cells.csv", cells)
    page = await study_page(study, listener)
    (folder / CHARTS).mkdir(exist_ok=True)
    # A chart of an earlier run must not pass for one of this.
    for pattern in ("cell-*.svg", "cells.svg", "effects.svg"):
        for earlier in (folder / CHARTS).glob(pattern):
            earlier.unlink()
    for chart in page.charts:
        write_whole(folder / CHARTS / f"{chart.name}.svg", [chart.drawing])
    write_whole(folder / STUDY_PAGE, [page.html(link=None)])
