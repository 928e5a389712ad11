"""A league with its standings, whether it has just been played or is read from its folder."""

from pathlib import Path
from typing import NamedTuple

from cogpit.ratings.standings import Table, tabulate
from cogpit.store import Schedule, Store
from cogpit_referee.errors import Stopped


class RatedLeague(NamedTuple):
    """A league as it stands."""

    folder: Path
    schedule: Schedule
    table: Table
    # The dollars booked by all its runs.
    spent: float
    # Why some matches have no result, or "".
    unfinished: str
    # What the user would do well to do next.
    advice: tuple[str, ...] = ()
    # What has just ended the run early.
    stopped: Stopped | None = None


def reopen(folder: Path) -> RatedLeague:
    """A stored league, with nothing played."""
    with Store.read(folder) as store:
        missing = store.matches_missing()
        unfinished = f"{missing} matches have no result" if missing else ""
        return RatedLeague(folder, store.schedule, tabulate(store.schedule, store), store.spent(), unfinished)
