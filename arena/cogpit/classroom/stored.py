"""Reads a class's rounds from its folder. A team whose replay is damaged is left out, and no other is affected."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from cogpit.classroom.debrief import StoredRound, StoredTeam
from cogpit.classroom.record import ClassRecord, numbered_team, record_path, round_folder, team_folder
from cogpit.limits import MAX_CLASS_ROUNDS
from cogpit.listener import Listener
from cogpit.reports.runs import played
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import REPLAY
from cogpit_referee.replays import read_replay


def teams_in(folder: Path, round_index: int) -> list[int]:
    """The teams that have a match there."""
    replays = round_folder(folder, round_index).glob(f"team-*/{REPLAY}")
    numbers = (path.parent.name.removeprefix("team-") for path in replays)
    return sorted(int(number) - 1 for number in numbers if number.isdecimal())


def is_class(folder: Path) -> bool:
    return any(teams_in(folder, index) for index in range(MAX_CLASS_ROUNDS))


def rounds_to_view(folder: Path, listener: Listener) -> list[StoredRound]:
    """A folder that was copied without `private/` still has its matches."""
    with contextlib.suppress(PermissionError):
        if record_path(folder).exists():
            return stored_rounds(folder, ClassRecord.read(folder), listener)
    names = (
        {team: numbered_team(team) for team in teams_in(folder, index)} for index in range(MAX_CLASS_ROUNDS)
    )
    return [_read(folder, index, teams, listener) for index, teams in enumerate(names)]


def stored_rounds(folder: Path, record: ClassRecord, listener: Listener) -> list[StoredRound]:
    rounds = []
    for index, terms in enumerate(record.rounds):
        names = {team: record.name_of(team) for team in teams_in(folder, index) if team in terms.started}
        rounds.append(_read(folder, index, names, listener)._replace(terms=terms))
    return rounds


def _read(folder: Path, index: int, names: Mapping[int, str], listener: Listener) -> StoredRound:
    teams, damaged = [], []
    for number, name in names.items():
        place = team_folder(folder, index, number)
        try:
            replay = read_replay(place)
            teams.append(
                StoredTeam(number, name, replay, played(replay), place.relative_to(folder).as_posix())
            )
        except Mistake as mistake:
            listener.warn(f"{name} is left out of round {index + 1}: {mistake}")
            damaged.append(name)
    return StoredRound(index + 1, teams, damaged)
