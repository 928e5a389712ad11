"""All that a run's database holds beside its results and answers, and the small files that copy parts of it.

To store something more, give `State` a field with a default. Each field is a row of JSON in the table `facts`.
"""

import hashlib
import json
import secrets
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, JsonValue

from cogpit.match.plan import pick_seed
from cogpit.players.identity import PlayerRecord
from cogpit.store.database import Database
from cogpit.store.schedule import Schedule, StudyRecord
from cogpit_referee.draws import SEED_BITS
from cogpit_referee.replay.records import write_whole

SEARCH_FORMAT = 2
ROUND_FORMAT = 1

# The limits on matches and on dollars. None is no limit.
Limits = tuple[float | None, float | None]

# These files copy the parts of the state that the matches cannot give back, in case the database is lost.
COPIES = (".seed", ".marks", ".terms", ".round", ".published")
SEED_FILE, PLAYERS_FILE, TERMS_FILE, ROUND_FILE, PUBLISHED_FILE = COPIES
COPIED_WITH_TERMS = {"kind", "terms", "file", "game_code", "keys", "players", "run_from"}


class Proposal(BaseModel):
    """The outcome of asking a coach model once to rewrite a player's prompt, retries included."""

    coach: str
    # The number of the version that it was to rewrite. The original is 0.
    parent: int
    # The new orders, or None if the coach gave nothing usable. `trouble` then says why.
    orders: str | None
    trouble: str = ""
    dollars: float


class SearchTest(BaseModel):
    """The plan of one test of an improved prompt against the original: which version, and on how many seeds at most.

    It is stored before the test's first match, so that killing the command cannot change it or win a second try.
    """

    # The budget of the run that began the test.
    budget: Limits
    version: int
    most_seeds: int
    # How many proposals the search had had by then.
    proposals: int


class SearchRecord(BaseModel):
    """The stored history of a search for a better prompt, from which a later command resumes that search."""

    format: int = Field(SEARCH_FORMAT, le=SEARCH_FORMAT)
    seed: int
    # How often each version plays every role with every partner.
    rounds: int
    proposals: list[Proposal] = []
    tests: list[SearchTest] = []
    # The coach and the limits of the last run, if that run finished.
    ended_with: tuple[str, Limits] | None = None


class Terms(BaseModel):
    """The game, settings and limits under which matches are played. Results under different ones are never mixed."""

    game: str
    # None if it was not recorded.
    rules_version: int | None
    # Whether a league's entrants also play beside each other.
    mixed: bool = False
    settings: dict[str, Any] = {}
    seconds_per_match: float | None = None
    dollars_per_match: float | None = None
    # Whether its seeds go through the game's deck in turn.
    dealt: bool = False
    # Any further terms of this kind of run, by the names that the user knows them by.
    own: dict[str, JsonValue] = {}


class Dropped(BaseModel):
    """Why a player gets no more matches. `reason` is a phrase to follow the player's name, and may be published."""

    reason: str
    # The detail may quote the player's own exception, so it is never published.
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason


class Refusal(BaseModel):
    """Why a submission was turned away. The details are for its entrant alone."""

    why: str
    details: list[str]


class Round(BaseModel):
    """The stored record of one round of a competition. It holds the seed, so it is secret until it is published."""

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
        """Returns "SEED:SALT", whose hash is announced. Without the salt, the hash would give a 53-bit seed away."""
        return f"{self.seed}:{self.salt}"

    @property
    def commitment(self) -> str:
        return hashlib.sha256(self.sealed.encode()).hexdigest()


class State(BaseModel):
    """What a league, study or other stored run remembers from one command to the next. A new one has the defaults."""

    # What the folder holds, such as "league" or "study".
    kind: str = ""
    seed: int | None = None
    terms: Terms | None = None
    # The league file or study file that it belongs to, by its path from the folder. A comparison has none.
    file: str = ""
    # The folder that it was last run from, by its path from the run's own.
    run_from: str = ""
    # The words of the command that last ran a comparison, without --out. Empty if a player was a Python object.
    command: list[str] = []
    # The digest of the game's code, as it was when all the stored matches were last known to agree with it.
    game_code: str = ""
    # Whether it was begun with --fresh.
    fresh: bool = False
    schedule: Schedule | None = None
    # Whether the last run played all that it ever will. If a player was dropped, that is not the whole schedule.
    ran_to_its_end: bool = False
    # The day on which a match was last played.
    date: str = ""
    # By name, the id of each player that has been measured here.
    players: dict[str, str] = {}
    # By key, the name of the player that had that key last.
    keys: dict[str, str] = {}
    # Every player that has played here, with the most recent last.
    known_players: list[PlayerRecord] = []
    # By key, the players for whom a match has been left out.
    dropped: dict[str, Dropped] = {}
    # By key, how many seats a model's player had in the schedule when it was given up on.
    written_off: dict[str, int] = {}
    # The current round, or None if the league has had neither submissions nor a new round.
    round: Round | None = None
    # The keys of the players that the league had when its seeds were published, or None until then.
    published: list[str] | None = None
    improvement: SearchRecord | None = None
    study: StudyRecord | None = None

    def has_other_code_than(self, game_code: str) -> bool:
        """Returns whether `game_code` differs from the stored digest of the game's code. False if none is stored."""
        return self.game_code not in ("", game_code)


def read_state(db: Database) -> State:
    try:
        return State.model_validate({key: json.loads(value) for key, value in db.run("SELECT * FROM facts")})
    except (ValueError, TypeError, RecursionError):
        raise db.damaged("the conditions of its run cannot be read") from None


def write_state(db: Database, state: State) -> None:
    for key, value in state.model_dump(mode="json").items():
        db.run("REPLACE INTO facts VALUES (?, ?)", key, json.dumps(value))


def write_copies(state: State, folder: Path) -> None:
    if state.seed is not None:
        write_whole(folder / SEED_FILE, [f"{state.seed}\n"], secret=True)
    if state.known_players:
        write_whole(folder / PLAYERS_FILE, [json.dumps(state.known_players)])
    if state.terms:
        write_whole(folder / TERMS_FILE, [state.model_dump_json(include=COPIED_WITH_TERMS)])
    if state.round:
        write_whole(folder / ROUND_FILE, [state.round.model_dump_json(indent=1)], secret=True)
    if state.published is not None:
        write_whole(folder / PUBLISHED_FILE, (f"{key}\n" for key in state.published))


def read_seed(folder: Path) -> int | None:
    """Returns the seed in the folder's seed file, or None if that file is missing or damaged."""
    try:
        seed = int((folder / SEED_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    return seed if 0 <= seed < 2**SEED_BITS else None
