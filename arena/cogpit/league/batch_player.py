"""Rated matches, as a worker plays them."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.league.roster import Roster
from cogpit.league.schedule import Job
from cogpit.league.store import match_folder
from cogpit.listener import NOBODY, Listener
from cogpit.matches.model_access import Access
from cogpit.matches.plan import MatchPlan
from cogpit.matches.players import Players
from cogpit.matches.run import run_match
from cogpit.matches.seat_kinds import kind_of
from cogpit_referee.failures import Cause
from cogpit_referee.formats import Results, SeatResult, Turn
from cogpit_referee.game import Game
from cogpit_referee.gateway.courier import Call, Delivery
from cogpit_referee.match import Spectator
from cogpit_referee.mistakes import Mistake


class League(Listener):
    """What a worker needs of the league that it plays for. This one is out of reach, as on a cluster."""

    async def deliver(self, match: str, call: Call) -> Delivery:
        raise Mistake("a match with a model cannot be played on a cluster")

    async def played(self, job: Job) -> bool:
        """That match is finished. Whether the rest of its batch is still wanted."""
        return True

    def fell_back(self, job: Job, slot: int) -> None:
        """In a decision of a model's, in a match that is still going on."""


class Timing(NamedTuple):
    """The seconds of a batch: in all, and for starting and ending its players."""

    whole: float
    starting: float


class _MatchWatcher(Spectator):
    """Keeps the gate while a match's players start, and tells the league of fallbacks as they happen."""

    def __init__(
        self, league: League, job: Job, game: Game[Any], roster: Roster, gate: contextlib.AsyncExitStack
    ) -> None:
        self.arrived_at = 0.0
        self._league = league
        self._job = job
        self._gate = gate
        # The slots and kinds of the decisions that are a model's.
        self._modelled = {
            (slot, kind.name)
            for slot, key in enumerate(job.lineup)
            for kind in game.kinds
            if key in roster.model_users and kind.prompted
        }

    async def arrive(self) -> None:
        self.arrived_at = time.monotonic()
        await self._gate.aclose()

    def turn(self, turn: Turn) -> None:
        for event in turn["events"] if self._modelled else ():
            if event["type"] == "fallback" and (event["slot"], event["kind"]) in self._modelled:
                self._league.fell_back(self._job, event["slot"])


class BatchPlayer:
    """Plays batches on one event loop, any number at once, and leaves each match in the league's folder."""

    def __init__(self, roster: Roster, folder: Path, league: League) -> None:
        self._roster = roster
        self._folder = folder
        self._league = league
        # While an outside player is on a short clock, or is being started or ended, the other matches wait.
        self._gate = asyncio.Lock() if roster.needs_quiet_cores() else None

    async def play(self, batch: Sequence[Job]) -> Timing:
        """Its matches are played in order. If it has outside players, they are the same in all of them."""
        began, starting = time.monotonic(), 0.0
        quick = self._roster.is_quick(batch[0].lineup)
        if not quick:
            await asyncio.to_thread(self._require_same_players, batch[0])
        players = Players(self._roster.access.withheld, reused=len(batch) > 1)
        try:
            for job in batch:
                results, seconds = await self._play_match(job, players)
                starting += seconds
                if not quick and not await self._league.played(job):
                    break
                for seat in filter(_has_failed, results["seats"]):
                    async with self._gate or contextlib.nullcontext():
                        await players.end(seat["slot"])
            ending = time.monotonic()
        finally:
            await self._end(players)
        return Timing(time.monotonic() - began, starting + time.monotonic() - ending)

    async def _end(self, players: Players) -> None:
        try:
            async with self._gate or contextlib.nullcontext():
                await players.aclose()
        finally:
            await players.aclose()  # even if the wait for the gate was cancelled

    async def _play_match(self, job: Job, players: Players) -> tuple[Results, float]:
        """Also gives the seconds until its players were ready."""
        roster = self._roster
        async with contextlib.AsyncExitStack() as gate:
            await gate.enter_async_context(self._gate or contextlib.nullcontext())
            began, game = time.monotonic(), roster.new_game(job)
            watcher = _MatchWatcher(self._league, job, game, roster, gate)
            plan = MatchPlan(
                game=game,
                occupants=[roster.occupants[key] for key in job.lineup],
                out=match_folder(self._folder, job.match),
                in_process=True,
                spectators=[watcher],
                listener=self._league,
                rated=True,
                allowance=roster.allowance,
                access=roster.access if roster.needs_model(job.lineup) else Access(),
                players=players,
                courier=functools.partial(self._league.deliver, job.match),
                gate=self._gate,
            )
            return await run_match(plan), watcher.arrived_at - began

    def _require_same_players(self, job: Job) -> None:
        for key in set(job.lineup):
            occupant = self._roster.occupants[key]
            if kind_of(occupant).pin(occupant, NOBODY) != self._roster.pins[key]:
                raise Mistake(
                    f"on a worker, {occupant.value} is not the {occupant.kind} that the league entered"
                )


def _has_failed(seat: SeatResult) -> bool:
    """Whether its process should not be trusted with another match."""
    stuck = {Cause.TIMEOUT, Cause.AWAY, Cause.ERROR} & seat["fallbacks"].keys()
    return bool(seat["faults"] or stuck)
