"""What a class keeps on disk beside its matches, so that it can go on after a restart."""

import json
import secrets
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from cogpit.viewer.site import new_token
from cogpit_referee.mistakes import Mistake, describe
from cogpit_referee.records import PRIVATE, REPLAY, write_whole

FORMAT = 1
# No two of these are taken for each other across a room.
CODE_LETTERS = "ACDEFHJKMNPRTUVWXY3479"
CODE_LENGTH = 6


class Student(BaseModel):
    name: str
    # As it was typed. Another student may have typed the same.
    given_name: str
    # Of the student's own link.
    token: str = Field(default_factory=new_token)
    # What the browser that joined calls itself.
    device: str = ""


class Place(BaseModel):
    """One seat of one team. With neither a student nor a program it is free, and a stand-in plays it."""

    student: int | None = None
    baseline: str = ""
    standing_orders: str = ""
    stood_in: bool = False
    # By the turn from which they had it, the students who have held it.
    holders: dict[int, str] = {}

    @property
    def has_program(self) -> bool:
        return bool(self.baseline or self.standing_orders)

    @property
    def is_free(self) -> bool:
        return self.student is None and not self.has_program


class Terms(BaseModel):
    """What the command asked for, which a restart must ask for again."""

    game: str
    teams: int
    settings: dict[str, Any]


class ClassRecord(BaseModel):
    """All of a class but its matches, as `private/class.json` holds it."""

    format: int = FORMAT
    terms: Terms
    seed: int
    port: int = 0
    # It tells this class from another in a browser's storage, and is no secret.
    id: str = Field(default_factory=new_token)
    code: str = Field(
        default_factory=lambda: "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))
    )
    teacher_token: str = Field(default_factory=new_token)
    projector_token: str = Field(default_factory=new_token)
    join_token: str = Field(default_factory=new_token)
    phase: Literal["lobby", "playing", "ended"] = "lobby"
    paused: bool = False
    # The seconds that students have for a turn. 0 is no limit.
    clock: float = 0
    # The model of its prompts, and the most that calls to it can have cost.
    model: str = ""
    spent: float = 0
    students: dict[int, Student] = {}
    # How many have ever joined, so that no number is used twice.
    joined: int = 0
    # Each is by slot.
    teams: list[list[Place]]
    # The places in `teams` of those that started. One that nobody was put in does not play.
    started: list[int] = []

    def save(self, folder: Path) -> None:
        write_whole(record_path(folder), [self.model_dump_json(), "\n"])

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = record_path(folder)
        try:
            fields = {**json.loads(path.read_bytes())}
            if fields.get("format", FORMAT) > FORMAT:
                raise Mistake(f"{path} was written by a newer Cogpit; upgrade Cogpit")
            return cls.model_validate(fields)
        except ValidationError as error:
            raise Mistake(f"{path} is damaged: {describe(error)}") from None
        except (ValueError, TypeError, RecursionError):
            raise Mistake(f"{path} is damaged: it is no JSON object") from None


def record_path(folder: Path) -> Path:
    return folder / PRIVATE / "class.json"


def team_name(team: int) -> str:
    return f"Team {team + 1}"


def team_folder(folder: Path, team: int) -> Path:
    return folder / f"team-{team + 1}"


def teams_in(folder: Path) -> list[int]:
    """The teams that have a match there."""
    numbers = (path.parent.name.removeprefix("team-") for path in folder.glob(f"team-*/{REPLAY}"))
    return sorted(int(number) - 1 for number in numbers if number.isdecimal())
