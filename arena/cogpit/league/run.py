"""Holds a league or a comparison, from its entries to its table."""

import contextlib
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cogpit.league import readiness, reports
from cogpit.league.cluster import join_cluster, require_dask
from cogpit.league.engine import Engine
from cogpit.league.entries import Entries
from cogpit.league.roster import Roster
from cogpit.league.schedule import Schedule, draw_up
from cogpit.league.standings import Table, tabulate
from cogpit.league.store import Store
from cogpit.league.workers import Workers
from cogpit.limits import require_dollars, require_whole_number
from cogpit.listener import Listener
from cogpit.matches.plan import new_folder
from cogpit.matches.seat_kinds import kind_of
from cogpit_referee.seats.seat import Occupant

LEAGUES = "leagues"


class LeagueOptions(NamedTuple):
    """The flags that `league` and `compare` share."""

    out: Path | None = None
    workers: int | None = None
    scheduler: str | None = None
    max_spend: float | None = None

    def check(self) -> None:
        require_dollars(self.max_spend)
        if self.workers is not None:
            require_whole_number("--workers", self.workers, 1)
        if self.scheduler:
            require_dask()


class Held(NamedTuple):
    """A league as it stands."""

    folder: Path
    schedule: Schedule
    table: Table
    # The dollars booked by all its runs.
    spent: float
    # Why some matches have no result, or "".
    unfinished: str


async def hold(entries: Entries, options: LeagueOptions, listener: Listener) -> Held:
    """Plays what is left of it."""
    readiness.require_model_for_prompts(entries.everyone())
    pins = {occupant: kind_of(occupant).pin(occupant, listener) for occupant in entries.everyone()}
    schedule, occupants = draw_up(entries, pins)
    folder = options.out or _default_folder(entries, occupants)
    with Store.claim(folder) as store:
        if not options.out and (trusted := _trusted(occupants)):
            # Their code may have changed where no fingerprint can see.
            stale = (job for job in schedule.matches() if not trusted.isdisjoint(job.lineup))
            store.forget_players([occupants[key].name for key in trusted], stale)
        roster = Roster(
            game=entries.game.name,
            rules_version=entries.game.rules_version,
            settings=entries.settings,
            seed=store.enter(entries, schedule),
            occupants=occupants,
            pins={key: pins[occupant] for key, occupant in occupants.items()},
            model_users=await readiness.model_users(entries, occupants, listener),
        )
        unfinished = await _play(roster, schedule, store, options, listener)
        table = tabulate(schedule, store)
        reports.write_reports(table, folder)
        return Held(folder, schedule, table, store.spent(), unfinished)


def reopen(folder: Path) -> Held:
    """A stored league, with nothing played."""
    with contextlib.closing(Store(folder)) as store:
        schedule = store.schedule()
        table = tabulate(schedule, store)
        missing = schedule.count() - table.matches
        return Held(
            folder, schedule, table, store.spent(), f"{missing} matches have no result" if missing else ""
        )


async def _play(
    roster: Roster, schedule: Schedule, store: Store, options: LeagueOptions, listener: Listener
) -> str:
    async with contextlib.AsyncExitStack() as stack:
        cluster = (
            await stack.enter_async_context(join_cluster(options.scheduler)) if options.scheduler else None
        )
        count = options.workers or os.cpu_count() or 1
        workers = await stack.enter_async_context(Workers(count, roster, store.folder, options.max_spend))
        engine = Engine(roster, schedule, store, workers, cluster, options.max_spend, listener)
        unfinished = await engine.play()
    if engine.reused:
        listener.note(
            f"{engine.reused} matches were played by an earlier run; give a new --out to play them afresh"
        )
    return unfinished


def _trusted(occupants: Mapping[str, Occupant]) -> set[str]:
    return {key for key, occupant in occupants.items() if kind_of(occupant).trusted}


def _default_folder(entries: Entries, occupants: Mapping[str, Occupant]) -> Path:
    """The same comparison resumes, and one of a changed player starts afresh."""
    if entries.file:
        return Path(LEAGUES, entries.file.stem)
    stem = f"compare-{entries.game.name}"
    if _trusted(occupants):
        return new_folder(LEAGUES, stem)
    terms = f"{' '.join(sorted(occupants))} {entries.seed} {entries.settings.model_dump_json()}"
    return Path(LEAGUES, f"{stem}-{hashlib.sha256(terms.encode()).hexdigest()[:8]}")
