"""Reads the stored matches of a league, a study or a single replay in one common form, for exporting as tables."""

import contextlib
from collections.abc import Callable, Collection, Generator, Iterable
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from cogpit.engine import for_each_result
from cogpit.formatting import setting_in_short
from cogpit.listener import Listener
from cogpit.store import Schedule, Scheduled, Store, StudyRecord, has_database, match_folder
from cogpit_proto.strings import sendable
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.formats import MatchFacts, Results
from cogpit_referee.replay.reading import Replay

T = TypeVar("T")

IMPROVEMENT_PAGE, STUDY_PAGE = "improve.html", "study.html"


class StoredMatch(NamedTuple):
    """One stored match, with the columns that its rows in an exported table share."""

    # The path of its folder, or of its replay.
    place: Path
    # None if it was cut off.
    results: Results | None
    # By slot, the columns that say which match and which seat a row is about.
    seats: list[dict[str, Any]]
    # The columns that give its settings, and in a study its levels and its repeat.
    terms: dict[str, Any]
    # False for a match that is read by itself.
    is_of_a_run: bool = True


def _settings_of(facts: MatchFacts, as_text: Collection[str] = ()) -> dict[str, Any]:
    """Returns the columns of a match's settings. A list is given as text, and so are the settings that are named."""
    columns = {}
    for key, value in facts["settings"].items():
        is_text = isinstance(value, list) or (key in as_text and value is not None)
        columns[f"setting_{key}"] = setting_in_short(value) if is_text else value
    return columns


def _has_one_type(values: Iterable[object]) -> bool:
    """Returns whether the values are all numbers, all true or false, or all text."""
    types = {float if type(value) is int else type(value) for value in values}
    return len(types) <= 1 and types <= {float, bool, str}


def level_columns(record: StudyRecord) -> list[dict[str, Any]]:
    """Returns each cell's `level_FACTOR` columns. A factor whose values are not all of one type has them as text."""
    columns = {}
    for factor, levels in record.factors.items():
        values: list[Any] = [level.value for level in levels]
        if not _has_one_type(values):
            values = [level.name for level in levels]
        elif float in map(type, values):
            values = list(map(float, values))
        columns[factor] = {level.name: value for level, value in zip(levels, values, strict=True)}
    return [
        {f"level_{factor}": columns[factor][name] for factor, name in cell.levels.items()}
        for cell in record.cells
    ]


class Stored(Protocol):
    """A source of stored matches for the exported tables: a single match, a league or a study."""

    game: str

    def matches(self) -> Generator[StoredMatch]: ...


async def for_each_match(
    stored: Stored,
    count: int,
    function: Callable[[StoredMatch], T],
    take: Callable[[T], object],
    listener: Listener,
) -> None:
    """Calls `take(function(match))` for each of the `count` stored matches in order. `function` may run on a worker."""
    with contextlib.closing(stored.matches()) as matches:
        await for_each_result(function, ((match,) for match in matches), count, take, listener)


class LoneMatch:
    """A source of stored matches that has just one match, read without any league."""

    def __init__(self, replay: Replay) -> None:
        self.game = replay.header["game"]
        self._replay = replay

    def matches(self) -> Generator[StoredMatch]:
        replay = self._replay
        name = sendable(replay.path.resolve().parent.name)
        facts = {"match": name, "seed_index": None, "partner": None, "rated": False}
        seats = [
            {**facts, "slot": card["slot"], "player": card["name"], "role": card["role"]}
            for card in replay.header["seats"]
        ]
        yield StoredMatch(replay.path, replay.results, seats, _settings_of(replay.header), is_of_a_run=False)


class LeagueMatches:
    """A source of a league's finished matches. Players have the names that the schedule gives them now."""

    def __init__(self, folder: Path, schedule: Schedule) -> None:
        self.game = schedule.game
        self._folder = folder.resolve()
        self._schedule = schedule

    def matches(self) -> Generator[StoredMatch]:
        if not has_database(self._folder):
            raise Mistake(f"the league in {self._folder} no longer exists")
        with Store.read(self._folder) as store:
            for scheduled, results in store.played(self._schedule):
                seats = [self._seat(scheduled, seat["slot"], seat["role"]) for seat in results["seats"]]
                folder = match_folder(self._folder, scheduled.match)
                yield StoredMatch(folder, results, seats, _settings_of(results))

    def _seat(self, scheduled: Scheduled, slot: int, role: str) -> dict[str, Any]:
        cells = self._schedule.rated_seats_of(scheduled)
        own = next((cell for cell in cells if cell.slot == slot), None)
        return {
            "match": scheduled.match,
            "seed_index": scheduled.seed_index,
            "slot": slot,
            "player": self._schedule.names[scheduled.lineup[slot]],
            "role": role,
            "partner": own.row.others[own.partner] if own else cells[0].row.name,
            "rated": own is not None and scheduled.lineup in self._schedule.rated_lineups,
        }


class StudyMatches:
    """A source of a study's finished matches, which it yields one experimental condition at a time."""

    def __init__(self, folder: Path, record: StudyRecord) -> None:
        self.game = record.game
        self._folder = folder.resolve()
        self._record = record

    def matches(self) -> Generator[StoredMatch]:
        if not has_database(self._folder):
            raise Mistake(f"the study in {self._folder} no longer exists")
        record = self._record
        by_key = {key: [cell.settings.get(key) for cell in record.cells] for key in record.cells[0].settings}
        mixed = [
            key
            for key, values in by_key.items()
            if not _has_one_type(one for one in values if one is not None)
        ]
        with Store.read(self._folder) as store:
            for cell, levels in zip(record.cells, level_columns(record), strict=True):
                for seed_index, repeat in record.runs():
                    scheduled = record.match_of(cell, seed_index, repeat)
                    if results := store.results(scheduled.match):
                        terms = {"repeat": repeat, **levels, **_settings_of(results, mixed)}
                        seats = [
                            self._seat(scheduled, seat["slot"], seat["role"]) for seat in results["seats"]
                        ]
                        yield StoredMatch(match_folder(self._folder, scheduled.match), results, seats, terms)

    def _seat(self, scheduled: Scheduled, slot: int, role: str) -> dict[str, Any]:
        where = {"match": scheduled.match, "seed_index": scheduled.seed_index, "slot": slot}
        player = self._record.players[scheduled.lineup[slot]].name
        return {**where, "player": player, "role": role, "partner": None, "rated": True}
