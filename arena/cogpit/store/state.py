"""What an improvement keeps between runs, beside its matches."""

import contextlib
import hashlib
import json
import secrets
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from cogpit.match.plan import pick_seed
from cogpit.players.identity import EARLIER_WORDING, Mark
from cogpit.store.database import Database
from cogpit.store.schedule import Schedule, StudyRecord
from cogpit_referee.draws import SEED_BITS
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replay.records import write_whole

FORMAT = 1

# The limits on matches and on dollars. None is no limit.
Limits = tuple[float | None, float | None]

ROUND_FORMAT = 1

COPIES = (".seed", ".marks", ".terms", ".round", ".published")
SEED_FILE, MARKS_FILE, TERMS_FILE, ROUND_FILE, PUBLISHED_FILE = COPIES


class Proposal(BaseModel):
    """What came of asking the coach once, retries included."""

    coach: str
    # The number of the version that it was to rewrite. The original is 0.
    parent: int
    # None if it gave nothing that could be used, and then `trouble` says why.
    orders: str | None
    trouble: str = ""
    dollars: float


class SearchTest(BaseModel):
    """It is on record before its first match, so that a kill cannot change its terms or win it a second draw."""

    # That of the run which began it.
    budget: Limits
    version: int
    most_seeds: int
    # How many proposals the search had had by then.
    proposals: int


class SearchRecord(BaseModel):
    format: int = Field(FORMAT, le=FORMAT)
    # What a later run must not change, by the words in which a refusal names it.
    terms: dict[str, object]
    seed: int
    rounds: int
    # The defaults of these five are those of a record that 0.1 began. A search keeps the rules that it began with.
    dealt: bool = False
    goal: str = "own"
    excuses_shared_fallbacks: bool = False
    wording: str = EARLIER_WORDING
    served: str = ""
    proposals: list[Proposal] = []
    tests: list[SearchTest] = []
    # The coach and the limits of the last run, if that came to its end.
    ended_with: tuple[str, Limits] | None = None


class Terms(BaseModel):
    """What a league's matches were played under. Matches on other terms are never pooled with them."""

    game: str
    rules_version: int
    mixed: bool
    settings: dict[str, Any]
    seconds_per_match: float | None = None
    dollars_per_match: float | None = None
    # Whether its seeds go through the game's deck in turn.
    dealt: bool = False

    def first_change(self, now: "Terms") -> str:
        """The name by which the user knows the first term that is different now, or ""."""
        if self.game != now.game:
            return "game"
        settings = self.settings | find_game(self.game).settings_type.unrecorded(self.settings)
        pairs = {
            "rules version": (self.rules_version, now.rules_version),
            "format": (self.mixed, now.mixed),
            **{f"setting {key}": (settings.get(key, value), value) for key, value in now.settings.items()},
            "seconds_per_match": (self.seconds_per_match, now.seconds_per_match),
            "dollars_per_match": (self.dollars_per_match, now.dollars_per_match),
        }
        return next((name for name, (before, after) in pairs.items() if before != after), "")


class Dropped(BaseModel):
    """Why a player is played no further. The reason completes "it ...", and may be published."""

    reason: str
    # It may quote the player's own exception, so it is not for the public.
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason


class Refusal(BaseModel):
    """Why a submission was turned away. The details are for its entrant alone."""

    why: str
    details: list[str]


class Round(BaseModel):
    """It holds the seed, so it is a secret until the round is published."""

    format: int = Field(ROUND_FORMAT, le=ROUND_FORMAT)
    seed: int
    salt: str
    # Whether the seed was drawn here, whatever the league file says.
    drawn: bool
    # For each earlier round, the rank of each player that had one, by its lasting name.
    history: list[dict[str, int]] = []
    # The images that have passed the check.
    passed: list[str] = []
    refused: dict[str, Refusal] = {}

    @classmethod
    def new(cls, seed: int | None, history: list[dict[str, int]]) -> Self:
        return cls(seed=pick_seed(seed), salt=secrets.token_hex(32), drawn=seed is None, history=history)

    @property
    def number(self) -> int:
        return len(self.history) + 1

    @property
    def sealed(self) -> str:
        """The text whose hash is announced. Without the salt, the hash would give a seed of 53 bits away."""
        return f"{self.seed}:{self.salt}"

    @property
    def commitment(self) -> str:
        return hashlib.sha256(self.sealed.encode()).hexdigest()


class State(BaseModel):
    """A new league has the defaults."""

    seed: int | None = None
    terms: Terms | None = None
    # The league file that it belongs to, by its path from the folder. A comparison has none.
    file: str = ""
    # The digest of the game's code, as it was when all the stored matches were last known to agree with it.
    game_code: str = ""
    # Whether it was begun with --fresh.
    fresh: bool = False
    schedule: Schedule | None = None
    # Whether the last run played all that it ever will. That is less than the schedule if a player was dropped.
    ran_to_its_end: bool = False
    # The day on which a match was last played.
    date: str = ""
    # By name, the mark of each player that has been rated here.
    players: dict[str, str] = {}
    # The latest is the last.
    marks: list[Mark] = []
    # By key, the players for whom a match has been left out.
    dropped: dict[str, Dropped] = {}
    # By key, how many seats a model's player had in the schedule when it was given up on.
    written_off: dict[str, int] = {}
    # A league that has had neither submissions nor a new round has none.
    round: Round | None = None
    # Once its seeds are known, the keys of the players that it had then.
    published: list[str] | None = None
    improvement: SearchRecord | None = None
    study: StudyRecord | None = None

    def has_other_code_than(self, game_code: str) -> bool:
        """A digest that was not recorded counts as the same."""
        return self.game_code not in ("", game_code)


def read_state(db: Database) -> State:
    try:
        return State.model_validate({key: json.loads(value) for key, value in db.run("SELECT * FROM facts")})
    except (ValueError, TypeError, RecursionError):
        raise db.damaged("its terms cannot be read") from None


def write_state(db: Database, state: State) -> None:
    for key, value in state.model_dump(mode="json").items():
        db.run("REPLACE INTO facts VALUES (?, ?)", key, json.dumps(value))


def write_copies(state: State, folder: Path) -> None:
    if state.seed is not None:
        write_whole(folder / SEED_FILE, [f"{state.seed}\n"], secret=True)
    if state.marks:
        write_whole(folder / MARKS_FILE, [json.dumps(state.marks)])
    if state.terms:
        write_whole(folder / TERMS_FILE, [state.model_dump_json(include={"terms", "file", "game_code"})])
    if state.round:
        write_whole(folder / ROUND_FILE, [state.round.model_dump_json(indent=1)], secret=True)
    if state.published is not None:
        write_whole(folder / PUBLISHED_FILE, (f"{key}\n" for key in state.published))


def restore_from_copies(state: State, folder: Path) -> None:
    """Fills in what the state lacks."""
    if state.seed is None:
        state.seed = read_seed(folder)
    with contextlib.suppress(OSError, ValidationError):  # without them, some matches are played again
        state.marks = state.marks or TypeAdapter(list[Mark]).validate_json((folder / MARKS_FILE).read_bytes())
    if state.terms is None:
        with contextlib.suppress(OSError, ValidationError):
            copy = State.model_validate_json((folder / TERMS_FILE).read_bytes())
            state.terms, state.file, state.game_code = copy.terms, copy.file, copy.game_code
    if (path := folder / ROUND_FILE).exists():
        try:
            state.round = Round.model_validate_json(path.read_bytes())
        except ValidationError:
            raise Mistake(
                f"{path} is damaged. Without it the round goes on, but its announced hash is lost"
            ) from None
    if (path := folder / PUBLISHED_FILE).exists():
        state.published = path.read_text(encoding="utf-8", errors="replace").split()


def read_seed(folder: Path) -> int | None:
    """None if the folder has no seed file, or a damaged one."""
    try:
        seed = int((folder / SEED_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    return seed if 0 <= seed < 2**SEED_BITS else None
