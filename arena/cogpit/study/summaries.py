"""Summarises the replays of each of a study's cells turn by turn, beside the programs that it is compared with."""

import inspect
import itertools
import json
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from cogpit.engine import parallel_map
from cogpit.formatting import counted
from cogpit.listener import Listener
from cogpit.match.simulate import best_team, fit_baselines
from cogpit.players.identity import digest_of_text
from cogpit.players.program_files import digest_of
from cogpit.reports.lessons import Lesson, Run, StudyTable, lesson_of, played, simulated, whole_team
from cogpit.runs.verifying import game_code_digest
from cogpit.stats.study import RatedStudy
from cogpit.store import checksum_of, match_folder, read_stored_replay
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replay.records import write_whole

# Only this many of a cell's runs are charted. The programs that it is compared with play those runs' seeds.
MOST_RUNS = 200
# The best baseline is chosen on this many of those seeds.
CHOOSING_SEEDS = 22
# About how long it takes to summarise one match, with its share of the reference teams.
SECONDS_PER_MATCH = 0.025
PERCENTILES = (10, 25, 50, 75, 90)
# The summaries take longer than all else in reading a study, so this file keeps them. A cell's key there is a digest
# of its matches, its settings and the code. The file can be deleted at any time.
KEPT = ".summaries.json"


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
    # The game's own tables. A reference program has none.
    tables: Sequence[StudyTable] = ()


async def teams_by_cell(study: RatedStudy, listener: Listener, *, may_keep: bool) -> list[list[RunSummary]]:
    """Returns, for each study cell, a summary of up to 200 of its matches, followed by those of any reference programs.

    It warns of replays that cannot be read. A cell's list is empty if none of its replays can be.
    With `may_keep`, it saves the summaries in the study's folder for later commands.
    """
    count = min(MOST_RUNS, len(study.cells[0].runs))
    code, root, kept = _code_digest(study.record.game), study.folder.resolve(), _read_kept(study.folder)
    tasks, keys = {}, []
    for result in study.cells:
        folders = [match_folder(root, run.match) for run in result.runs[:count]]
        keys.append(digest_of_text([code, result.cell.settings, list(map(checksum_of, folders))]))
        if keys[-1] not in kept:
            tasks[keys[-1]] = folders, result.cell.settings
    summarised = await parallel_map(
        _teams_of, [*tasks.values()], listener, unit="cells", likely_seconds=SECONDS_PER_MATCH * count
    )
    found = dict(zip(tasks, summarised, strict=True))
    if tasks and may_keep:
        sound = kept | {key: teams for key, (teams, lost) in found.items() if not lost}
        write_whole(study.folder / KEPT, [json.dumps({key: sound[key] for key in keys if key in sound})])
    if damage := [why for _, lost in found.values() for why in lost]:
        listener.warn(
            f"the charts leave out {counted(len(damage), 'match', 'matches')}. The first problem: {damage[0]}"
        )
    return [found[key][0] if key in found else kept[key] for key in keys]


def _code_digest(game: str) -> str:
    """Returns a digest of the code that a summary depends on: the game's, its lesson's, and Cogpit's own."""
    lesson_files = Path(inspect.getfile(type(lesson_of(game)))).parent.glob("*.py")
    shared_files = (Path(inspect.getfile(function)) for function in (played, best_team, _teams_of))
    digests = map(digest_of, sorted({*lesson_files, *shared_files}))
    return digest_of_text([game_code_digest(find_game(game)), *digests])


def _read_kept(folder: Path) -> dict[str, list[RunSummary]]:
    try:
        return TypeAdapter(dict[str, list[RunSummary]]).validate_json((folder / KEPT).read_bytes())
    except (OSError, ValidationError):
        return {}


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
    tables = lesson.study_tables([run.game for run in runs])
    return [_summarise("this cell", runs, lesson)._replace(tables=tables), *beside], damage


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
        # Every team plays, and every seed is played equally often.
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
