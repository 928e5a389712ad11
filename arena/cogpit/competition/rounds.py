"""A league's rounds. The latest is in the league's own folder, and each earlier one in `rounds/N` there."""

import hashlib
import secrets
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from cogpit.league.folders import SEED_FILE
from cogpit.league.league_page import PAGE_FILE
from cogpit.league.published import PUBLISHED_FILE
from cogpit.league.reports import STANDINGS_FILE
from cogpit.league.run import LeagueState, reopen
from cogpit.league.sections import AMONG_FILE, HEALTH_FILE
from cogpit.league.store import MARKS_FILE, MATCHES, Store
from cogpit.matches.settings import pick_seed
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import DATABASE, write_whole

FORMAT = 1
ROUNDS, ROUND_FILE = "rounds", ".round"
_MOVING = ".moving"
# All that a round has in its folder.
_PARTS = (
    MATCHES,
    SEED_FILE,
    MARKS_FILE,
    PUBLISHED_FILE,
    ROUND_FILE,
    STANDINGS_FILE,
    HEALTH_FILE,
    AMONG_FILE,
    PAGE_FILE,
    DATABASE,
)


class Refusal(BaseModel):
    """Why a submission was turned away. The details are for its entrant alone."""

    why: str
    details: list[str]


class Round(BaseModel):
    """It holds the seed, so it is a secret until the round is published."""

    format: int = FORMAT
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

    def keep_in(self, folder: Path) -> None:
        write_whole(folder / ROUND_FILE, [self.model_dump_json(indent=1)])


def round_in(folder: Path) -> Round | None:
    """A league that has had neither submissions nor a new round has no such record."""
    path = folder / ROUND_FILE
    try:
        found = Round.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValidationError:
        raise Mistake(
            f"{path} is damaged. Without it the round goes on, but its announced hash is lost"
        ) from None
    if found.format > FORMAT:
        raise Mistake(f"{path} has format {found.format}, newer than this Cogpit's; upgrade Cogpit")
    return found


def earlier_rounds(league: Path) -> list[Path]:
    """Their folders, in order."""
    return sorted(
        (each for each in league.glob(f"{ROUNDS}/*") if each.name.isdecimal()),
        key=lambda each: int(each.name),
    )


def is_finished(folder: Path) -> bool:
    if not (folder / DATABASE).exists():
        return False
    with Store.copy(folder) as store:
        if not store.has_schedule():
            return False
        facts = store.facts()
    if "unfinished" in facts:
        return not facts["unfinished"]
    # A league of format 1 does not say, and is finished if it has all its matches.
    return not reopen(folder).unfinished


def ranks_in(held: LeagueState) -> dict[str, int]:
    return {
        each.row.lasting_name: rank for rank, each in enumerate(held.table.standings, 1) if not each.unranked
    }


def put_away(league: Path) -> None:
    """Moves the latest round to its own folder. If that is cut short, `finish_moving` goes on with it."""
    with Store.claim(league):
        pass  # which brings the database into one file, and makes sure that no run is playing
    (league / ROUNDS / _MOVING).mkdir(parents=True, exist_ok=True)
    finish_moving(league)


def finish_moving(league: Path) -> None:
    if (moving := league / ROUNDS / _MOVING).is_dir():
        for path in [path for part in (*_PARTS, f"{DATABASE}-*") for path in league.glob(part)]:
            path.rename(moving / path.name)
        moving.rename(league / ROUNDS / str(len(earlier_rounds(league)) + 1))
