"""Rated matches, as a worker plays them."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from cogpit.league.roster import Roster
from cogpit.league.schedule import Job
from cogpit.league.spending import LeaguePurse
from cogpit.league.store import match_folder
from cogpit.listener import NOBODY
from cogpit.matches.plan import MatchPlan
from cogpit.matches.run import run_match
from cogpit.matches.seat_kinds import kind_of
from cogpit_referee.failures import Cause, Outage
from cogpit_referee.formats import Turn
from cogpit_referee.match import Spectator
from cogpit_referee.mistakes import Mistake


class Unrated(Exception):
    """The match says nothing about its players. Its one argument is the cause."""


class _Umpire(Spectator):
    """Stops a match as soon as it cannot be rated, so that no more is paid for it."""

    def turn(self, turn: Turn) -> None:
        for event in turn["events"]:
            if event["type"] == "fallback" and event["cause"] in (Cause.PROVIDER, Cause.SPEND_LIMIT):
                raise Unrated(event["cause"])


async def play_batch(
    roster: Roster, batch: Sequence[Job], league: Path, max_spend: float | None = None
) -> None:
    """Leaves each match in the league's folder. It stops at the first that fails."""
    for job in batch:
        plan = _plan(roster, job, league)
        with contextlib.ExitStack() as stack:
            if plan.offers_model:
                plan.purse = stack.enter_context(contextlib.closing(LeaguePurse(league, max_spend)))
            try:
                await run_match(plan)
            except Outage:
                raise Unrated(Cause.PROVIDER) from None


def _plan(roster: Roster, job: Job, league: Path) -> MatchPlan:
    for key in set(job.lineup):
        occupant = roster.occupants[key]
        if kind_of(occupant).pin(occupant, NOBODY) != roster.pins[key]:
            raise Mistake(f"on a worker, {occupant.value} is not the {occupant.kind} that the league entered")
    return MatchPlan(
        game=roster.new_game(job),
        occupants=[roster.occupants[key] for key in job.lineup],
        out=match_folder(league, job.match),
        in_process=True,
        spectators=[_Umpire()],
        rated=True,
        offers_model=roster.needs_model(job.lineup),
    )
