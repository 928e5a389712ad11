"""What a class stores on disk so that it can resume after a restart: its record, and its matches' folders.

This module also finds and repairs a damaged replay.
"""

import bisect
import itertools
import json
import secrets
import tempfile
from enum import IntEnum
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from cogpit.reports.lessons import played
from cogpit.web.site import new_token
from cogpit_referee.mistakes import Mistake, describe
from cogpit_referee.replay.formats import Turn
from cogpit_referee.replay.reading import Replay, read_replay
from cogpit_referee.replay.records import PRIVATE, REPLAY, RESULTS, write_whole
from cogpit_referee.replay.steps import moves_in

FORMAT = 2
# The class's code uses only characters that cannot be confused on a distant screen.
CODE_LETTERS = "ACDEFHJKMNPRTUVWXY3479"
CODE_LENGTH = 6

# A seat's address in a class: its team's index in the round's `teams`, and its slot.
SeatAddress = tuple[int, int]


class LobbyStep(IntEnum):
    JOINING = 0
    BRIEFING = 1


class Student(BaseModel):
    name: str
    # The name as it was typed. `name` has a number added if another student typed the same.
    given_name: str
    # The secret part of the student's own link.
    token: str = Field(default_factory=new_token)
    # An id that the browser gave when it joined.
    device: str = ""


class Place(BaseModel):
    """The stored record of who plays one seat of a team: a student, a baseline or a prompt.

    A seat with none of them is free, and a fallback program plays it.
    """

    student: int | None = None
    baseline: str = ""
    standing_orders: str = ""
    stood_in: bool = False
    # The names of the students who have held the seat, keyed by the turn at which each took it.
    holders: dict[int, str] = {}

    @property
    def has_program(self) -> bool:
        return bool(self.baseline or self.standing_orders)

    @property
    def is_free(self) -> bool:
        return self.student is None and not self.has_program


class StartArguments(BaseModel):
    """The game, number of teams and settings with which a class was started. A restart must give the same."""

    game: str
    teams: int
    settings: dict[str, Any]


class Round(BaseModel):
    """The stored record of one round, in which each team plays one match on the same seed and settings."""

    seed: int
    settings: dict[str, Any]
    # The keys of the lesson's `hideable` that the students' pages leave out.
    hidden: list[str] = []
    # Each team's seats, by slot.
    teams: list[list[Place]]
    # The indexes of the teams that play. A team whose seats were all free at the start does not play.
    started: list[int] = []
    # How many turns teams are ranked on, if the teacher chose that when ending the round.
    ranked_turns: int | None = None
    # Each student's guess at the debrief's question, and whether the true answer has been shown.
    guesses: dict[int, list[int]] = {}
    is_revealed: bool = False

    def seat_of(self, student: int) -> SeatAddress | None:
        for team, places in enumerate(self.teams):
            for slot, place in enumerate(places):
                if place.student == student:
                    return team, slot
        return None


class ClassRecord(BaseModel):
    """Everything that is stored about a class except its matches. It is saved as `private/class.json`."""

    format: int = FORMAT
    terms: StartArguments
    port: int = 0
    # The id tells this class from another in a browser's storage, and is no secret.
    id: str = Field(default_factory=new_token)
    code: str = Field(
        default_factory=lambda: "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))
    )
    teacher_token: str = Field(default_factory=new_token)
    projector_token: str = Field(default_factory=new_token)
    join_token: str = Field(default_factory=new_token)
    # The phase of the latest round.
    phase: Literal["lobby", "playing", "ended"] = "lobby"
    paused: bool = False
    # If this is set, no team begins a turn before all have finished the previous one.
    together: bool = False
    # What the projector shows: in the lobby a LobbyStep, and in the debrief a slide, with the team that is enlarged.
    # A round that is being played has no step.
    step: int | None = LobbyStep.JOINING
    shown_team: int | None = None
    # The seconds that students have for a turn. 0 is no limit.
    clock: float = 0
    # The model that plays prompt seats, and the most that its calls can have cost so far, in dollars.
    model: str = ""
    spent: float = 0
    students: dict[int, Student] = {}
    # How many have ever joined, so that no number is used twice.
    joined: int = 0
    rounds: list[Round] = Field(min_length=1)
    # Teams are keyed by their index in `teams`, which is the same in every round.
    team_names: dict[int, str] = {}
    removed_teams: list[int] = []

    @property
    def round(self) -> Round:
        """Returns the latest round."""
        return self.rounds[-1]

    @property
    def team_numbers(self) -> list[int]:
        return [team for team in range(len(self.round.teams)) if team not in self.removed_teams]

    def name_of(self, team: int) -> str:
        return self.team_names.get(team) or numbered_team(team)

    def save(self, folder: Path) -> None:
        write_whole(record_path(folder), [self.model_dump_json(), "\n"])

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = record_path(folder)
        try:
            fields = {**json.loads(path.read_bytes())}
            if fields.get("format", FORMAT) > FORMAT:
                raise Mistake(f"{path} was written by a newer Cogpit; upgrade Cogpit")
            return cls.model_validate(_upgraded(fields))
        except ValidationError as error:
            raise Mistake(f"{path} is damaged: {describe(error)}") from None
        except (ValueError, TypeError, RecursionError):
            raise Mistake(f"{path} is damaged: it is not a JSON object") from None


def _upgraded(fields: dict[str, Any]) -> dict[str, Any]:
    """Returns the fields of a class's record in the current format, converting them if they are in format 1.

    Format 1 had a single round, whose fields were at the top level, and its debrief hid nothing.
    """
    if fields.get("format") != 1:
        return fields
    only: dict[str, Any] = {key: fields[key] for key in ("seed", "teams", "started") if key in fields}
    only["settings"] = {**fields.get("terms", {})}.get("settings")
    only["is_revealed"] = fields.get("phase") == "ended"
    step = LobbyStep.JOINING if fields.get("phase", "lobby") == "lobby" else None
    return fields | {"format": FORMAT, "rounds": [only], "step": step}


def record_path(folder: Path) -> Path:
    return folder / PRIVATE / "class.json"


def numbered_team(team: int) -> str:
    return f"Team {team + 1}"


def round_folder(folder: Path, round_index: int) -> Path:
    return folder / f"round-{round_index + 1}" if round_index else folder


def team_folder(folder: Path, round_index: int, team: int) -> Path:
    return round_folder(folder, round_index) / f"team-{team + 1}"


def stand_in_turns(replay: Replay, slot: int) -> list[int]:
    """Returns the turns in which a fallback program made a decision in place of that seat's player."""
    return [turn["turn"] for turn in replay.turns if slot in fell_back_in(turn)]


def fell_back_in(turn: Turn) -> set[int]:
    return {move["slot"] for move, cause in moves_in(turn) if cause}


def damage_in(match: Path) -> Mistake | None:
    try:
        played(read_replay(match))
    except Mistake as mistake:
        return mistake
    return None


def salvage(folder: Path) -> int:
    """Cuts the damaged replay in the folder back to its valid turns, and returns how many turns remain.

    It keeps a copy of the damaged file and deletes the results file. A replay with no valid header is deleted too.
    """
    replay = folder / REPLAY
    damaged = replay.read_bytes()
    copies = (folder / f"replay.damaged-{number}.jsonl" for number in itertools.count(1))
    next(copy for copy in copies if not copy.exists()).write_bytes(damaged)
    (folder / RESULTS).unlink(missing_ok=True)
    lines = damaged.splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as scratch:
        trial = Path(scratch) / REPLAY

        def is_damaged(count: int) -> bool:
            trial.write_bytes(b"".join(lines[:count]))
            return damage_in(trial) is not None

        sound = bisect.bisect_left(range(1, len(lines) + 1), True, key=is_damaged)
    if not sound:
        replay.unlink()
        return 0
    write_whole(replay, [b"".join(lines[:sound]).decode()])
    return len(read_replay(replay).turns)
