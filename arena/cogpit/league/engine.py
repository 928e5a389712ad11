"""Plays those matches of a schedule that have no result yet."""

import asyncio
import contextlib
import itertools
import json
from collections import Counter, deque
from collections.abc import Iterator

from cogpit.formatting import dollars
from cogpit.league import readiness
from cogpit.league.cluster import Cluster
from cogpit.league.jobs import Unrated, play_batch
from cogpit.league.link import LinkLost
from cogpit.league.roster import Roster
from cogpit.league.schedule import Job, Schedule
from cogpit.league.spending import LeaguePurse
from cogpit.league.store import Store, match_folder
from cogpit.league.workers import Workers
from cogpit.listener import Listener, Progress
from cogpit.matches.seat_kinds import kind_of
from cogpit_referee.failures import Cause
from cogpit_referee.formats import Results
from cogpit_referee.gateway.credentials import credentials_from_environment
from cogpit_referee.records import RESULTS

REPLAYS = 3
BATCH_TURNS = 400


class Engine:
    """One run of a league."""

    def __init__(
        self,
        roster: Roster,
        schedule: Schedule,
        store: Store,
        workers: Workers,
        cluster: Cluster | None,
        max_spend: float | None,
        listener: Listener,
    ) -> None:
        self._roster = roster
        self._schedule = schedule
        self._store = store
        self._workers = workers
        self._cluster = cluster
        self._max_spend = max_spend
        self._listener = listener
        self._out: dict[asyncio.Task[None], list[Job]] = {}
        self._again: deque[list[Job]] = deque()
        self._failures: Counter[str] = Counter()
        # The players that no worker can have a copy of. They play in this process.
        self._homebound: set[str] = set()
        self._at_home = asyncio.Lock()
        self._service_in_doubt = True
        self._out_of_money = False
        self._given_up = 0
        self._done = 0
        self.reused = 0

    async def play(self) -> str:
        """Why the league is unfinished, or ""."""
        await self._find_homebound()
        fresh = self._batches()
        # Twice as many as can run, so that no worker waits for its next.
        capacity = 2 * (self._workers.count + (self._cluster.threads if self._cluster else 0))
        try:
            while True:
                while len(self._out) < capacity and not self._out_of_money and not self._models_busy():
                    batch = self._again.popleft() if self._again else next(fresh, None)
                    if batch is None:
                        break
                    await self._submit(batch)
                if not self._out:
                    break
                done, _ = await asyncio.wait(self._out, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    await self._settle(self._out.pop(task), task)
        finally:
            for task in self._out:
                task.cancel()
            await asyncio.gather(*self._out, return_exceptions=True)
        if self._out_of_money:
            return "it reached --max-spend; run it again with a higher one to go on"
        if self._given_up:
            return f"{self._given_up} matches could not be rated; run it again to retry them"
        return ""

    async def _find_homebound(self) -> None:
        for key, occupant in self._roster.occupants.items():
            if kind_of(occupant).trusted and (why := await self._workers.call("why_not_copied", key)):
                self._homebound.add(key)
                self._listener.note(
                    f"{occupant.name} cannot be copied to other processes ({why}), so it plays one match at a time"
                )

    def _batches(self) -> Iterator[list[Job]]:
        """Short matches go several at a time, since handing one over costs a tenth of playing it."""
        size = max(1, BATCH_TURNS // self._roster.new_game(Job(0, ())).turns)

        def route(job: Job) -> tuple[bool, bool, bool]:
            lineup = job.lineup
            return self._roster.is_quick(lineup), self._roster.can_travel(lineup), self._stays_home(job)

        for (quick, *_), run in itertools.groupby(self._unplayed(), route):
            while batch := list(itertools.islice(run, size if quick else 1)):
                yield batch

    def _stays_home(self, job: Job) -> bool:
        return not self._homebound.isdisjoint(job.lineup)

    def _models_busy(self) -> bool:
        """Such matches are not queued ahead, so that an outage or the spending limit spoils few."""
        return (
            sum(self._roster.needs_model(batch[0].lineup) for batch in self._out.values())
            >= self._workers.count
        )

    def _unplayed(self) -> Iterator[Job]:
        for job in self._schedule.matches():
            results = self._store.results(job.match) or self._finished(job.match)
            # A match that a player had to play without its model is played again, now that there is one.
            if results and self._roster.needs_model(job.lineup) and _lacked_model(results):
                self._store.forget(job.match)
            elif results:
                # The last run may have died between this match's end and its entry.
                self._record(job, results)
                self.reused += 1
                continue
            yield job

    def _record(self, job: Job, results: Results) -> None:
        self._store.record(job.match, results)
        self._done += 1
        self._listener.progress(
            Progress(self._done, self._schedule.count(), "matches", dollars(self._store.spent()))
        )

    def _finished(self, match: str) -> Results | None:
        path = match_folder(self._store.folder, match) / RESULTS
        return json.loads(path.read_bytes()) if path.exists() else None

    async def _submit(self, batch: list[Job]) -> None:
        roster = self._roster
        in_doubt = roster.needs_model(batch[0].lineup) and self._service_in_doubt
        if in_doubt and (credentials := credentials_from_environment()):
            models = sorted({roster.occupants[key].model_id for key in roster.model_users})
            with contextlib.closing(LeaguePurse(self._store.folder, self._max_spend)) as purse:
                await readiness.await_service(credentials, models, purse, self._listener)
            self._service_in_doubt = False
        for job in batch:
            self._store.discard_files(job.match)
        self._out[asyncio.create_task(self._play(batch))] = batch

    async def _play(self, batch: list[Job]) -> None:
        if self._stays_home(batch[0]):
            async with self._at_home:
                await play_batch(self._roster, batch, self._store.folder, self._max_spend)
        elif self._cluster and self._roster.can_travel(batch[0].lineup):
            await self._cluster.play(self._roster, batch, self._store.folder)
        else:
            await self._workers.call("play", batch)

    async def _settle(self, batch: list[Job], task: asyncio.Task[None]) -> None:
        unfinished = []
        for job in batch:
            if results := self._finished(job.match):
                self._record(job, results)
            else:
                unfinished.append(job)
        error = task.exception() or FileNotFoundError(f"its {RESULTS} has gone")
        if not isinstance(error, Unrated | LinkLost | OSError):
            raise error  # a mistake or a bug, which playing again would not mend
        if unfinished:
            await self._fail(unfinished, error)

    async def _fail(self, unfinished: list[Job], error: Exception) -> None:
        """The error is that of the first. The others were never begun."""
        match = unfinished[0].match
        self._store.discard_files(match)
        cause = error.args[0] if isinstance(error, Unrated) else None
        if cause == Cause.SPEND_LIMIT:
            self._out_of_money = True
            return
        self._service_in_doubt = self._service_in_doubt or cause == Cause.PROVIDER
        self._failures[match] += 1
        why = "the model service failed" if cause else str(error)
        if self._failures[match] <= REPLAYS:
            self._listener.note(f"match {match} will be played again: {why}")
            await asyncio.sleep(0 if cause else 0.25 * self._failures[match])
        elif isinstance(error, OSError):
            raise error  # the engine or the disk, which the next match would meet too
        else:
            self._listener.warn(f"match {match} is left unrated: {why}")
            self._given_up += 1
            unfinished = unfinished[1:]
        if unfinished:
            self._again.append(unfinished)


def _lacked_model(results: Results) -> bool:
    return any(Cause.DISABLED in seat["fallbacks"] for seat in results["seats"])
