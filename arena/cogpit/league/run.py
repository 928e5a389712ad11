"""Holds a league or a comparison, from its entries to its table."""

import contextlib
import datetime
from pathlib import Path
from typing import NamedTuple

from cogpit.league import advice, comparison, readiness, reports
from cogpit.league.backlog import Backlog
from cogpit.league.cluster import join_cluster
from cogpit.league.dropping import Dropping
from cogpit.league.engine import Engine, Parts
from cogpit.league.enrolment import Enrolment, folder_for
from cogpit.league.entries import Entries
from cogpit.league.league_page import write_page
from cogpit.league.models import open_models
from cogpit.league.options import LeagueOptions
from cogpit.league.schedule import Schedule
from cogpit.league.standings import Table, tabulate
from cogpit.league.statistics import looks_within
from cogpit.league.stopping import Stopped
from cogpit.league.store import Store
from cogpit.listener import Listener
from cogpit.matches.model_access import access_for
from cogpit.matches.seat_kinds import kind_of
from cogpit_referee.mistakes import Mistake


class LeagueState(NamedTuple):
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


async def hold(entries: Entries, options: LeagueOptions, listener: Listener) -> LeagueState:
    """Plays the matches that have no result, and writes the standings."""
    if warning := advice.on_a_guessable_seed(entries):
        listener.warn(warning)
    access = access_for(entries.everyone())
    readiness.require_model_for_prompts(entries, access)
    pins = {occupant: kind_of(occupant).pin(occupant, listener) for occupant in entries.everyone()}
    with Store.claim(folder_for(entries, options, pins)) as store:
        ready = await readiness.examine(entries, access, listener)
        enrolment = Enrolment(entries, options, store, pins, ready)
        if refusal := enrolment.refusal():
            raise Mistake(refusal)
        notes = [advice.on_adding_seeds(store, enrolment.schedule)]
        enrolment.commit()
        backlog = enrolment.backlog(listener)
        if enrolment.afresh:
            backlog.discard([job for job in enrolment.begun() if not enrolment.afresh.isdisjoint(job.lineup)])
        roster, schedule = enrolment.roster, enrolment.schedule
        absent = {key: ready.absent[each] for key, each in roster.occupants.items() if each in ready.absent}
        async with contextlib.AsyncExitStack() as stack:
            cluster = (
                await stack.enter_async_context(join_cluster(options.scheduler))
                if options.scheduler
                else None
            )
            models = await stack.enter_async_context(
                open_models(roster, store, options.max_spend, options.workers, listener)
            )
            parts = Parts(
                roster, schedule, backlog, Dropping(roster, schedule, store, absent), models, cluster
            )
            engine = await stack.enter_async_context(
                Engine(parts, options.workers, entries.reuse_players, listener).running()
            )
            schedule, unfinished = await _play(engine, schedule, store)
        store.set_facts({"unfinished": unfinished})
        if unfinished and enrolment.afresh:
            unfinished += f". Give --out {store.folder} when you do, or its python: players start afresh"
        _tell_of_reuse(backlog, listener)
        table = tabulate(schedule, store)
        if table.matches > backlog.resumed:
            table = table._replace(date=datetime.date.today().isoformat())
            store.set_facts({"date": table.date})
        reports.write_reports(table, store.folder)
        write_page(table, store.folder)
        notes += [
            advice.on_shared_seeds(1 + len(enrolment.others())),
            advice.on_starting_players(entries, engine.timing),
        ]
        return LeagueState(
            store.folder, schedule, table, store.spent(), unfinished, tuple(filter(None, notes))
        )


async def _play(engine: Engine, whole: Schedule, store: Store) -> tuple[Schedule, str]:
    """Plays up to each look in turn. Gives the schedule as far as it went, and why it is unfinished, or ""."""
    played = 0
    for look in looks_within(whole.seeds) if whole.most_seeds else [whole.seeds]:
        schedule = whole.model_copy(update={"seeds": look})
        store.set_facts({"schedule": schedule.model_dump()})
        try:
            await engine.play(range(played, look))
        except Stopped as why:
            return schedule, str(why)
        if engine.given_up:
            return schedule, f"{engine.given_up} matches could not be rated; run it again to retry them"
        played = look
        if look < whole.seeds and comparison.is_decided(tabulate(schedule, store)):
            break
    return schedule, ""


def _tell_of_reuse(backlog: Backlog, listener: Listener) -> None:
    if backlog.resumed:
        listener.note(
            f"{backlog.resumed} matches were played by an earlier run; give a new --out to play them afresh"
        )
    if backlog.borrowed:
        listener.note(f"{backlog.borrowed} matches were taken from other comparisons on the same seeds")


def reopen(folder: Path) -> LeagueState:
    """A stored league, with nothing played."""
    with Store.read(folder) as store:
        schedule = store.schedule()
        table = tabulate(schedule, store)
        missing = schedule.count() - table.matches
        finished = not missing or store.facts().get("unfinished") == ""
        return LeagueState(
            folder, schedule, table, store.spent(), "" if finished else f"{missing} matches have no result"
        )
