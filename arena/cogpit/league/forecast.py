"""`--dry-run`: the matches that remain, and what they are likely to cost."""

from collections import Counter
from collections.abc import Iterable

from cogpit.engine import ResultCache, likely_cost
from cogpit.formatting import Grid, dollars
from cogpit.league.advice import on_a_guessable_seed
from cogpit.league.enrolment import Enrolment, folder_for
from cogpit.league.entries import Entries
from cogpit.league.options import LeagueOptions
from cogpit.league.readiness import Readiness
from cogpit.league.resuming import as_begun
from cogpit.listener import NOBODY, Listener
from cogpit.players.connection import access_for
from cogpit.players.kinds import ModelUse, kind_of
from cogpit.reports.shown import DryRun
from cogpit.store import Schedule, Store

Lineup = tuple[str, ...]


def forecast(entries: Entries, options: LeagueOptions, listener: Listener) -> DryRun:
    """It starts no player, and writes nothing."""
    if warning := on_a_guessable_seed(entries):
        listener.warn(warning)
    pins = {occupant: kind_of(occupant).pin_if_here(occupant) for occupant in entries.everyone()}
    with Store.read(folder_for(entries, options, pins)) as store:
        entries, cache = as_begun(entries, store), ResultCache(store, NOBODY)
        ready = Readiness.assumed(access_for(pins), pins)
        enrolment = Enrolment(entries, options, cache, pins, ready, served={})
        enrolment.recognition.accept_by_looks()
        enrolment.settle()
        if refusal := enrolment.refusal():
            listener.warn(refusal)
        played = _played(enrolment, cache)
    schedule, roster = enrolment.schedule, enrolment.roster
    costs = {
        key: likely_cost(entries.sample_game(), each, roster.access) for key, each in roster.occupants.items()
    }
    wanted = _wanted(schedule)
    left = {lineup: wanted[lineup] - played[lineup] for lineup in schedule.lineups}

    def cost_of(lineups: Iterable[Lineup]) -> float | None:
        seats = [(left[lineup], costs[key]) for lineup in lineups if left[lineup] for key in lineup]
        if any(cost is None for _, cost in seats):
            return None
        return sum(count * (cost or 0.0) for count, cost in seats)

    rows = []
    for row in schedule.rows:
        own = [lineup for lineup, cells in schedule.lineups.items() if cells[0].row is row]
        rows.append(
            [
                row.name,
                ", ".join([*row.partners.values(), *row.rivals.values()]),
                sum(left[each] for each in own),
                dollars(cost_of(own)),
            ]
        )
    count, total = sum(left.values()), cost_of(left)
    slots = f"the part of {' and of '.join(schedule.roles)}" if schedule.roles else "every slot"
    report: list[Grid | str] = [
        f"{schedule.game}: on each of {schedule.seeds} seeds, a player takes {slots} with every partner.",
        Grid(["player", "partners", "matches", "likely cost"], rows, right=["matches", "likely cost"]),
        f"{count} matches, likely cost {dollars(total)}, with no retries and no caching.",
    ]
    if played.total():
        report.append(
            f"That leaves out {played.total()} matches that have been played already, or are not needed."
        )
    if any(kind_of(occupant).model_use is ModelUse.ITS_CHOICE for occupant in pins):
        report.append("That leaves out any calls that custom players make. --max-spend covers those too.")
    return DryRun(count, total, report)


def _wanted(schedule: Schedule) -> Counter[Lineup]:
    """By lineup, how many matches it has."""
    if not schedule.roles:
        return Counter(dict.fromkeys(schedule.lineups, schedule.seeds))
    return Counter(each.lineup for index in range(schedule.seeds) for each in schedule.matches_of(index))


def _played(enrolment: Enrolment, cache: ResultCache) -> Counter[Lineup]:
    """By lineup, how many of its matches a run would not play."""
    store = cache.store
    if enrolment.is_settled() and not enrolment.refusal() and all(map(store.is_whole, store.recorded())):
        return _wanted(enrolment.schedule)
    begun = (job for job in enrolment.begun(enrolment.others()) if job.seed_index < enrolment.schedule.seeds)
    return Counter(
        job.lineup for job in begun if enrolment.afresh.isdisjoint(job.lineup) and cache.is_there(job)
    )
