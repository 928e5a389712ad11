"""Plays a study, measures its matches, and writes its figures, its charts and its page."""

import json
import time
from collections.abc import Callable
from pathlib import Path

from cogpit.engine import Job, Supervisor
from cogpit.listener import Listener
from cogpit.reports.export import write_csv
from cogpit.reports.publishing import file_name
from cogpit.reports.shown import DryRun
from cogpit.reports.stored import STUDY_PAGE
from cogpit.reports.study import EFFECT_COLUMNS, as_json, cell_rows, effect_rows
from cogpit.runs.folder import folder_for
from cogpit.runs.run import RunOptions, open_run
from cogpit.stats.study import RatedStudy, rate_study
from cogpit.store import Store, StudyRecord
from cogpit.study.design import StudyDesign
from cogpit.study.measures import measure_turns, run_functions
from cogpit.study.method import write_method
from cogpit.study.page import study_page
from cogpit_referee.errors import Stopped
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.records import write_whole

STUDIES = Path("studies")

CHARTS = "charts"
# The names of all the charts that a study writes.
_CHART_FILES = ("cell-*.svg", "cells*.svg", "effects*.svg", "interaction-*.svg", "table-*.svg")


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


async def run_study(
    design: StudyDesign, out: Path | None, options: RunOptions, load: Callable[[Path], object]
) -> RatedStudy | DryRun:
    """Plays the missing matches and writes the page, or with `options.dry_run` says what that would take.

    `load` turns a match's folder into what a measure's function is given.
    """
    default = STUDIES / (
        design.file.stem if design.file else file_name(design.title.lower().replace(" ", "-"))
    )
    async with open_run(folder_for(design.file, design.kind, out, default), design, options) as run:
        if options.dry_run:
            return run.forecast()
        store, record, measures, unfinished = run.store, run.plan.study, design.layout.measures, ""
        store.forget_measured(run.plan.measures_that_stand)
        write_method(run.plan, store.folder)
        try:
            await run.play(run.plan.groups(), total=record.count(), supervisor=_StartRecorder(store, record))
        except Stopped as why:
            unfinished = str(why)
        scheduled = (
            record.match_of(cell, *its_run).match for its_run in record.runs() for cell in record.cells
        )
        matches = list(filter(set(store.recorded()).__contains__, scheduled))
        await measure_turns(measures, matches, store, options.listener)
        try:
            await run_functions(measures, matches, store, load, options.listener)
        except Mistake:
            await write_files(
                rate_study(store, unfinished), options.listener
            )  # or an earlier run's would remain
            raise
        study = rate_study(store, unfinished)
        await write_files(study, options.listener)
        return study


async def write_files(study: RatedStudy, listener: Listener) -> None:
    folder = study.folder
    write_whole(folder / "study.json", [json.dumps(as_json(study), indent=1), "\n"])
    write_csv(folder / "cells.csv", cell_rows(study))
    write_csv(folder / "effects.csv", effect_rows(study), columns=EFFECT_COLUMNS)
    page = await study_page(study, listener, may_keep=True)
    for table in page.tables:
        write_csv(folder / f"{table.name}.csv", table.rows, columns=table.columns)
    (folder / CHARTS).mkdir(exist_ok=True)
    # A chart of an earlier run must not pass for one of this.
    for pattern in _CHART_FILES:
        for earlier in (folder / CHARTS).glob(pattern):
            earlier.unlink()
    for chart in page.charts:
        write_whole(folder / CHARTS / f"{chart.name}.svg", [chart.drawing])
    write_whole(folder / STUDY_PAGE, [page.html(link=None)])
