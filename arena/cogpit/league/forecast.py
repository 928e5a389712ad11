"""`--dry-run`: the matches that remain, and what they are likely to cost."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from cogpit.formatting import Grid, Report, dollars
from cogpit.league.advice import on_a_guessable_seed
from cogpit.league.enrolment import Enrolment, folder_for
from cogpit.league.entries import Entries
from cogpit.league.guesses import Guesses
from cogpit.league.options import LeagueOptions
from cogpit.league.readiness import Readiness
from cogpit.league.store import Store
from cogpit.listener import NOBODY, Listener
from cogpit.matches.model_access import access_for
from cogpit.matches.seat_kinds import ModelUse, kind_of

Lineup = tuple[str, ...]


class Forecast(NamedTuple):
    """The matches that remain, and their likely cost."""

    matches: int
    # None if a model has no price.
    cost_usd: float | None
    report: Report


def forecast(entries: Entries, options: LeagueOptions, listener: Listener) -> Forecast:
    """It starts no player, and writes nothing."""
    if warning := on_a_guessable_seed(entries):
        listener.warn(warning)
    pins = {occupant: kind_of(occupant).pin_if_here(occupant) for occupant in entries.everyone()}
    prompts = [occupant for occupant in pins if kind_of(occupant).model_use is ModelUse.ALWAYS]
    with Store.copy(folder_for(entries, options, pins)) as store:
        enrolment = Enrolment(
            entries, options, store, pins, Readiness(access_for(pins), set(prompts), set(), {})
        )
        if refusal := enrolment.refusal():
            listener.warn(refusal)
        played = _played(enrolment)
    schedule, roster = enrolment.schedule, enrolment.roster
    guesses = Guesses(entries.sample_game, roster.access.models)
    left = {lineup: schedule.seeds - played[lineup] for lineup in schedule.lineups}

    def cost_of(lineups: Iterable[Lineup]) -> float | None:
        seats = [
            (left[each], guesses.cost_of(roster.occupants[key]))
            for each in lineups
            if left[each]
            for key in each
        ]
        return (
            None
            if any(cost is None for _, cost in seats)
            else sum(count * (cost or 0.0) for count, cost in seats)
        )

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
    report: list[Grid | str] = [
        f"{schedule.game}: on each of {schedule.seeds} seeds, a player takes every slot with every partner.",
        Grid(["player", "partners", "matches", "likely cost"], rows, right=["matches", "likely cost"]),
        f"{count} matches, likely cost {dollars(total)}, with no retries and no caching.",
    ]
    if played.total():
        report.append(
            f"That leaves out {played.total()} matches that have been played already, or are not needed."
        )
    if any(kind_of(occupant).model_use is ModelUse.ITS_CHOICE for occupant in pins):
        report.append("That leaves out any calls that custom players make. --max-spend covers those too.")
    return Forecast(count, total, report)


def _played(enrolment: Enrolment) -> Counter[Lineup]:
    """By lineup, how many of its matches a run would not play."""
    if enrolment.is_settled():
        return Counter(dict.fromkeys(enrolment.schedule.lineups, enrolment.schedule.seeds))
    backlog = enrolment.backlog(NOBODY)
    begun = (job for job in enrolment.begun(enrolment.others()) if job.seed_index < enrolment.schedule.seeds)
    return Counter(
        job.lineup for job in begun if enrolment.afresh.isdisjoint(job.lineup) and backlog.is_there(job)
    )
