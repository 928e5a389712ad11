"""What a served competition keeps beside its leagues: one record of its own, and one for each upload."""

import json
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, model_validator

from cogpit.store.state import Round, Terms
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.records import write_whole

COMPETITION_FILE, UPLOAD_FILE = "competition.json", "upload.json"
COMPETITION_FORMAT = 2

Record = TypeVar("Record", bound=BaseModel)


class BoardResult(BaseModel):
    """One player's results on the seeds of a competition's leaderboard."""

    by_seed: list[float]
    matches: int
    fallback_share: float
    # The names under which its model answered.
    served: list[str] = []


class UploadState(StrEnum):
    QUEUED = "queued"
    CHECKING = "checking"
    PLAYING = "playing"
    RANKED = "ranked"
    REJECTED = "rejected"
    # A later upload was ranked before this one had its verdict.
    SUPERSEDED = "superseded"


class Upload(BaseModel):
    number: int
    received: datetime
    state: UploadState = UploadState.QUEUED
    # Its main file, its size, and the start of its image's tag. An upload that was refused on arrival has none.
    main: str = ""
    size: int = 0
    tag: str = ""
    # The program's image, once the program has passed the check.
    image: str = ""
    # Whether it has had a turn at playing.
    has_begun: bool = False
    # Whether it has played the practice seeds, and its mean score there, or None if it fell back too often.
    has_practised: bool = False
    practice_mean: float | None = None
    # Why it was rejected, and any lines of its build, its check or its practice that show a failure.
    reason: str = ""
    details: list[str] = []
    result: BoardResult | None = None
    dollars: float = 0
    # Whether its files have been removed.
    is_cleared: bool = False
    # Whether it was set aside because its record or its zip file was damaged on the server.
    is_damaged: bool = False

    @property
    def can_count(self) -> bool:
        return self.result is not None and not self.is_cleared

    @property
    def is_waiting(self) -> bool:
        """Returns whether the upload is still queued, being checked or being played."""
        return self.state in (UploadState.QUEUED, UploadState.CHECKING, UploadState.PLAYING)


class Entrant(BaseModel):
    # The public name, which the organiser can change.
    name: str
    # The name under which its uploads are stored. It never changes, and no other entrant ever has it.
    key: str
    # The name that the roster gave, and the private cells of that row by their headings.
    invited_as: str
    columns: dict[str, str] = {}
    # The secret part of the entrant's link, or "" while the link is revoked.
    token: str
    is_withdrawn: bool = False
    # A removed entrant stays in the record, so that the roster does not invite it again.
    is_removed: bool = False
    # The number of the upload that it has chosen to count, or None for its latest good one.
    chosen: int | None = None


class Phase(StrEnum):
    OPEN = "open"
    # The deadline has passed, and the final has not begun. The clock decides that, so it is never stored.
    CLOSED = "closed"
    FINAL = "final"
    PUBLISHED = "published"


class CompetitionRecord(BaseModel):
    """The stored state of a competition that takes uploads. It is secret, as it holds the seeds and access tokens."""

    format: int = COMPETITION_FORMAT
    phase: Phase = Phase.OPEN
    organiser_token: str
    practice_seed: int
    board_seed: int
    final: Round
    # What the board's results rest on: the terms of a league, those of its ranking, and the game's code.
    terms: Terms
    ranking: dict[str, Any]
    game_code: str
    # The id of the model that entries have been offered, or "".
    model: str = ""
    entrants: list[Entrant] = []
    # A digest of each roster that has been read.
    rosters: list[str] = []
    # By name, the results of the league file's own entrants, and of the baselines.
    own_entrants: dict[str, BoardResult] = {}
    baselines: dict[str, BoardResult] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if fields.get("format") != 1:
            return fields
        entrants = [{"key": each["name"], "invited_as": each["name"], **each} for each in fields["entrants"]]
        return fields | {"format": 2, "entrants": entrants}


def read_record(kind: type[Record], path: Path) -> Record:
    try:
        fields = json.loads(path.read_bytes())
        if fields.get("format", COMPETITION_FORMAT) > COMPETITION_FORMAT:
            raise Mistake(f"{path} has format {fields['format']}, newer than this Cogpit's; upgrade Cogpit")
        return kind.model_validate(fields)
    except (ValueError, TypeError, AttributeError, KeyError):
        raise Mistake(f"{path} is damaged; restore it from a backup") from None


def write_record(record: CompetitionRecord | Upload, path: Path) -> None:
    write_whole(path, [record.model_dump_json(indent=1)], secret=True)
