"""Plays batches of rated matches, and is the main program of a worker process, which reports to the engine."""

import asyncio
import contextlib
import os
import socket
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import uvloop

from cogpit.engine.jobs import Job, Roster
from cogpit.engine.pool import Link
from cogpit.limits import allow_open_files, collect_garbage_less_often
from cogpit.listener import NOBODY, Listener
from cogpit.match.plan import MatchPlan
from cogpit.match.run import run_match
from cogpit.players.connection import Access, RunningPlayers
from cogpit.players.kinds import PYTHON, kind_of
from cogpit.players.program_files import digest_of
from cogpit.store import Scheduled, match_folder
from cogpit_referee.failures import Cause
from cogpit_referee.game import Game
from cogpit_referee.match.loop import Spectator
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Call, Delivery, Model
from cogpit_referee.replay.formats import Results, SeatResult, Turn


class Host(Listener):
    """The interface through which a running match calls its scheduler. This base class is used on a cluster."""

    async def check(self, model: Model, users: str) -> None:
        """Does nothing, because the scheduler has checked each model before its first match."""

    async def deliver(self, call: Call, on_send: Callable[[], None] | None = None) -> Delivery:
        raise Mistake("a match with a model cannot be played on a cluster")

    def stop(self, error: Exception) -> None:
        """Stops all of this scheduler's matches with that error. The base class does nothing."""

    async def played(self, match: str) -> bool:
        """Tells the scheduler that the match has finished. Returns whether the rest of its batch is still wanted."""
        return True

    def fell_back(self, match: str, slot: int) -> None:
        """Tells the scheduler that this seat's model failed a decision, so that a fallback action was played."""

    def accepted(self, match: str, slot: int) -> None:
        """Tells the scheduler that this seat's model gave its first accepted reply to some kind of ask in the match."""


class Timing(NamedTuple):
    """The seconds that a batch took in all, and the part of them that went on starting and ending its players."""

    whole: float
    starting: float


class _MatchWatcher(Spectator):
    """Releases the start-up lock once a match's players are ready, and tells the host how models' decisions go."""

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
        # Those of them for which no reply has been accepted yet.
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
        # This lock makes other matches wait while an outside player with a short timeout decides, starts or ends.
        self._gate = asyncio.Lock()
        # Programs start one match at a time, since several at once could all be too late.
        self._starting = asyncio.Lock()

    async def play(self, batch: Sequence[Job]) -> Timing:
        """Plays the matches in order, until the host wants no more. All must have the same external programs."""
        first, began, starting = batch[0], time.monotonic(), 0.0
        if first.has_outside:
            await asyncio.to_thread(_require_same_players, first)
        gate = self._gate if first.roster.needs_quiet_cores else None
        players = RunningPlayers(first.roster.access.withheld, reused=len(batch) > 1)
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
        self, job: Job, players: RunningPlayers, gate: asyncio.Lock | None
    ) -> tuple[Results, float]:
        """Plays one match. Returns its results, and the seconds that its players took to be ready."""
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


async def _end(players: RunningPlayers, gate: asyncio.Lock | None) -> None:
    try:
        async with gate or contextlib.nullcontext():
            await players.aclose()
    finally:
        await players.aclose()  # even if the wait for the gate was cancelled


def _require_same_players(job: Job) -> None:
    for key in set(job.lineup):
        occupant = job.roster.occupants[key]
        if kind_of(occupant).resolve(occupant, NOBODY) != job.roster.resolved[key]:
            raise Mistake(f"the {occupant.kind} {occupant.value} has changed since the run began")


def _require_same_source(job: Job) -> None:
    for key in set(job.lineup):
        for path, digest in job.roster.sources.get(key, {}).items():
            if digest_of(path) != digest:
                raise Mistake(
                    f"{path}, a file of {job.roster.occupants[key].name!r}, has changed during the run, so the "
                    "run stops. "
                    "The finished matches are kept. Run the same command again, which checks whether they still count"
                )


def _has_failed(seat: SeatResult) -> bool:
    """Returns whether the seat had a fault, or fell back because of a timeout, an absence or an error."""
    stuck = {Cause.TIMEOUT, Cause.AWAY, Cause.ERROR} & seat["fallbacks"].keys()
    return bool(seat["faults"] or stuck)


class _LinkedHost(Host):
    """A `Host` in a worker process, which forwards each call over the link to the scheduler of one folder."""

    def __init__(self, link: Link, folder: Path) -> None:
        self._ask = partial(link.call, "ask_host", folder)
        self._tell = partial(link.tell, "tell_host", folder)

    async def deliver(self, call: Call, on_send: Callable[[], None] | None = None) -> Delivery:
        delivery: Delivery = await self._ask("deliver", call)
        return delivery

    async def played(self, match: str) -> bool:
        return bool(await self._ask("played", match))

    def fell_back(self, match: str, slot: int) -> None:
        self._tell("fell_back", match, slot)

    def accepted(self, match: str, slot: int) -> None:
        self._tell("accepted", match, slot)

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        self._tell("warn", message, excerpt)


class Worker:
    """The object in a worker process whose methods the engine calls over the link."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._rosters: dict[int, Roster] = {}
        self._runners: dict[Path, BatchRunner] = {}
        # The tasks that are playing a batch, each with the folder of its run.
        self._playing: dict[asyncio.Task[Timing], Path] = {}
        self._core = asyncio.Lock()

    def add_roster(self, roster: Roster) -> None:
        self._rosters[roster.number] = roster

    async def run(self, function: Callable[..., object], *arguments: object) -> object:
        return function(*arguments)

    async def wait_for(self, function: Callable[..., Awaitable[object]], *arguments: object) -> object:
        return await function(*arguments)

    async def why_not_copied(self, roster: int, key: str) -> str:
        """Returns why that `python:` player cannot be rebuilt in this process, or "" if it can."""
        try:
            PYTHON.code(self._rosters[roster].occupants[key]).player  # noqa: B018 - it is made on first use
        except Exception as error:
            return str(error) or type(error).__name__
        return ""

    async def play(self, roster: int, matches: Sequence[Scheduled], folder: Path) -> Timing:
        """Plays those matches as one batch. CPU-bound batches, and those with `python:` players, run one by one."""
        batch = [Job(self._rosters[roster], *scheduled) for scheduled in matches]
        runner = self._runners.setdefault(folder, BatchRunner(folder, _LinkedHost(self._link, folder)))
        task = asyncio.create_task(self._play(runner, batch))
        self._playing[task] = folder
        task.add_done_callback(self._playing.pop)
        return await task

    async def end_matches_in(self, folder: Path) -> None:
        """Cancels the matches being played into that folder, and waits until they have closed files and players."""
        tasks = [task for task, its_folder in self._playing.items() if its_folder == folder]
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._runners.pop(folder, None)

    async def _play(self, runner: BatchRunner, batch: Sequence[Job]) -> Timing:
        takes_turns = batch[0].is_quick or batch[0].has_trusted
        async with self._core if takes_turns else contextlib.nullcontext():
            return await runner.play(batch)


def _exit_with_the_engine(lifeline: int) -> None:
    """Blocks until the engine ends, and then exits, so that a resumed run and this worker never play the same match.

    This needs a thread, since a `python:` seat may never give the event loop back.
    """
    os.read(lifeline, 1)
    os._exit(1)


async def _work(end: socket.socket) -> None:
    link = await Link.over(end)
    await link.run(Worker(link))
    os._exit(1)  # the engine has gone, and its matches in flight have nobody to report to


def main() -> None:
    """Runs a worker. Its argv has two file descriptors: a socket to the engine, and a pipe that closes if that dies."""
    link, lifeline = map(int, sys.argv[1:3])
    for number in (link, lifeline):
        os.set_inheritable(number, False)
    threading.Thread(target=_exit_with_the_engine, args=(lifeline,), daemon=True).start()
    allow_open_files()
    collect_garbage_less_often()
    uvloop.run(_work(socket.socket(fileno=link)))
