"""A league's rounds. The latest is in the league's own folder, and each earlier one in `rounds/N` there."""

import contextlib
from pathlib import Path

from cogpit.ratings.rated_league import RatedLeague
from cogpit.reports.league_page import PAGE_FILE
from cogpit.reports.sections import AMONG_FILE, HEALTH_FILE
from cogpit.reports.standings import STANDINGS_FILE
from cogpit.store import COPIES, MATCHES, Round, Store, lock_folder
from cogpit_referee.records import DATABASE

ROUNDS = "rounds"
_MOVING = ".moving"
# All that a round has in its folder.
_PARTS = (MATCHES, *COPIES, STANDINGS_FILE, HEALTH_FILE, AMONG_FILE, PAGE_FILE, DATABASE)


def round_in(folder: Path) -> Round | None:
    with Store.read(folder) as store:
        return store.state.round


def earlier_rounds(league: Path) -> list[Path]:
    """Their folders, in order."""
    return sorted(
        (each for each in league.glob(f"{ROUNDS}/*") if each.name.isdecimal()),
        key=lambda each: int(each.name),
    )


def ranks_in(held: RatedLeague) -> dict[str, int]:
    return {each.row.lasting_name: each.rank for each in held.table.standings if each.rank}


def held_still(league: Path) -> contextlib.AbstractContextManager[None]:
    """No round is moved meanwhile."""
    return lock_folder(
        league / ROUNDS,
        f"the league in {league} is being published, or is beginning a round; try again after that",
    )


def put_away(league: Path) -> None:
    """Moves the latest round to its own folder. If that is cut short, `finish_moving` goes on with it."""
    with held_still(league):
        with Store.claim(league):
            pass  # which brings the database into one file, and makes sure that no run is playing
        (league / ROUNDS / _MOVING).mkdir(exist_ok=True)
        _move(league)


def finish_moving(league: Path) -> None:
    if (league / ROUNDS / _MOVING).is_dir():
        with held_still(league):
            _move(league)


def _move(league: Path) -> None:
    moving = league / ROUNDS / _MOVING
    with lock_folder(league, f"the league in {league} is being played by another run"):
        for path in [path for part in (*_PARTS, f"{DATABASE}-*") for path in league.glob(part)]:
            path.rename(moving / path.name)
        moving.rename(league / ROUNDS / str(len(earlier_rounds(league)) + 1))
