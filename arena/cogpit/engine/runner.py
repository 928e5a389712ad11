"""Rated matches, as a worker plays them."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.engine.jobs import Job
from cogpit.listener import NOBODY, Listener
from cogpit.matches.model_access import Access
from cogpit.matches.plan import MatchPlan
from cogpit.matches.players import Players
from cogpit.matches.program_files import digest_of
from cogpit.matches.run import run_match
from cogpit.matches.seat_kinds import kind_of
from cogpit.store import match_folder
from cogpit_referee.failures import Cause
from cogpit_referee.formats import Results, SeatResult, Turn
from cogpit_referee.game import Game
from cogpit_referee.match import Spectator
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Call, Delivery, Model


class Host(Listener):
    """What a match needs of the engine that it is played for. This one is out of reach, as on a cluster."""

    async def check(self, model: Model, users: str) -> None:
        """The engine has checked each model before its first match."""

    async def deliver(self, call: Call, on_send: Callable[[], None] | None = None) -> Delivery:
        raise Mistake("a match with a model cannot be played on a cluster")

    async def played(self, match: str) -> bool:
        """That match is finished. Gives whether the rest of its batch is still wanted."""
        return True

    def fell_back(self, match: str, slot: int) -> None:
        """In a decision of a model's, in a match that is still going on."""

    def accepted(self, match: str, slot: int) -> None:
        """The first of that seat's replies from a model to be played in the match."""


class Timing(NamedTuple):
    """The seconds of a batch: in all, and for starting and ending its players."""

    whole: float
    starting: float


class _MatchWatcher(Spectator):
    """Keeps the gate while a match's players start, and tells the engine how its models' decisions go."""

    def __init__(self, host: Host, job: Job, game: Game[Any], gate: contextlib.AsyncExitStack) -> None:
        self.arrived_at = 0.0
        self._host = host
        self._job = job
        self._match = job.match
        self._gate = gate
        # The slots and kinds of the decisions that are a model's.
        self._modelled = {
            (slot, kind.name)
            for slot, key in enumerate(job.lineup)
            for kind in game.kinds
            if key in job.roster.model_users and kind.prompted
        }
        # Those of them that have had no reply accepted.
        self._unproven = set(self._modelled)

    async def arrive(self) -> None:
        self.arrived_at = time.monotonic()
        await self._gate.aclose()

    def turn(self, turn: Turn) -> None:
        fell_back = set()
        for event in turn["events"] if self._modelled else ():
            if event["type"] == "fallback" and (event["slot"], event["kind"]) in self._modelled:
                self._host.fell_back(self._match, event["slot"])
                fell_back.add((event["slot"], event["kind"]))
        for move in turn["actions"] if self._unproven else ():
            if (decision := (move["slot"], move["kind"])) in self._unproven - fell_back:
                self._unproven.remove(decision)
                self._host.accepted(self._match, move["slot"])

    def end(self, results: Results) -> None:
        _require_same_source(self._job)  # before the results are written


class BatchRunner:
    """Plays batches on one event loop, any number at once, and leaves each match in the store's folder."""

    def __init__(self, folder: Path, host: Host) -> None:
        self._folder = folder
        self._host = host
        # While an outside player is on a short clock, or is being started or ended, the other matches wait.
        self._gate = asyncio.Lock()
        # Programs start one match at a time, since several at once could all be too late.
        self._starting = asyncio.Lock()

    async def play(self, batch: Sequence[Job]) -> Timing:
        """Its matches are played in order. If it has outside players, they are the same in all of them."""
        first, began, starting = batch[0], time.monotonic(), 0.0
        if first.has_outside:
            await asyncio.to_thread(_require_same_players, first)
        gate = self._gate if first.roster.needs_quiet_cores else None
        players = Players(first.roster.access.withheld, reused=len(batch) > 1)
        try:
            for job in batch:
                players.reseat(job.occupants)
                results, seconds = await self._play_match(job, players, gate)
                starting += seconds
                if not job.is_quick and not await self._host.played(job.match):
                    break
                for seat in filter(_has_failed, results["seats"]):
                    async with gate or contextlib.nullcontext():
                        await players.end(seat["slot"])
            ending = time.monotonic()
        finally:
            await _end(players, gate)
        return Timing(time.monotonic() - began, starting + time.monotonic() - ending)

    async def _play_match(
        self, job: Job, players: Players, gate: asyncio.Lock | None
    ) -> tuple[Results, float]:
        """Also gives the seconds until its players were ready."""
        async with contextlib.AsyncExitStack() as holding_the_gate:
            starting = self._starting if job.launches else contextlib.nullcontext()
            await holding_the_gate.enter_async_context(gate or starting)
            _require_same_source(job)
            began, game = time.monotonic(), job.new_game()
            watcher = _MatchWatcher(self._host, job, game, holding_the_gate)
            plan = MatchPlan(
                game=game,
                occupants=job.occupants,
                out=match_folder(self._folder, job.match),
                in_process=True,
                service=self._host,
                spectators=[watcher],
                listener=self._host,
                rated=True,
                allowance=job.roster.allowance,
                access=job.roster.access if job.models else Access(),
                players=players,
                gate=gate,
            )
            return await run_match(plan), watcher.arrived_at - began


async def _end(players: Players, gate: asyncio.Lock | None) -> None:
    try:
        async with gate or contextlib.nullcontext():
            await players.aclose()
    finally:
        await players.aclose()  # even if the wait for the gate was cancelled


def _require_same_players(job: Job) -> None:
    for key in set(job.lineup):
        occupant = job.roster.occupants[key]
        if kind_of(occupant).pin(occupant, NOBODY) != job.roster.pins[key]:
            raise Mistake(f"{occupant.value} is no longer the {occupant.kind} that the league entered")


def _require_same_source(job: Job) -> None:
    for key in set(job.lineup):
        for path, digest in job.roster.sources.get(key, {}).items():
            if digest_of(path) != digest:
                raise Mistake(
                    f"{path}, of {job.roster.occupants[key].name!r}, has changed during the run, so it stops. "
                    "The matches so far are kept, and the same command finds out whether they still stand"
                )


def _has_failed(seat: SeatResult) -> bool:
    """Whether its process should not be trusted with another match."""
    stuck = {Cause.TIMEOUT, Cause.AWAY, Cause.ERROR} & seat["fallbacks"].keys()
    return bool(seat["faults"] or stuck)
