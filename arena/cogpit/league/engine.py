"""Plays those matches of a schedule that have no result yet."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, Self

from cogpit.league.backlog import Backlog
from cogpit.league.batch_player import League, Timing
from cogpit.league.batching import SEEDS_PER_PLAYER, batches
from cogpit.league.cluster import Cluster
from cogpit.league.dropping import Dropping
from cogpit.league.link import LinkLost
from cogpit.league.models import Models
from cogpit.league.places import Places
from cogpit.league.progress import Gauge, Moment
from cogpit.league.room import Need, Room
from cogpit.league.roster import Roster
from cogpit.league.schedule import Job, Schedule
from cogpit.league.stopping import OutOfBudget
from cogpit.listener import Listener
from cogpit_referee.formats import Results
from cogpit_referee.gateway.courier import Call, Delivery

# How often a match is begun again after its worker, its engine or its disk has failed.
REPLAYS = 3
# How often it looks whether a model has made room, and tells its listener how it stands.
LOOK_SECONDS = 0.1


class Parts(NamedTuple):
    """What an engine works with."""

    roster: Roster
    schedule: Schedule
    backlog: Backlog
    dropping: Dropping
    models: Models
    cluster: Cluster | None


class Engine(League):
    """One run of a league. It starts matches seed by seed, as there is room and money for them."""

    def __init__(self, parts: Parts, workers: int | None, reuse_players: bool, listener: Listener) -> None:
        self._roster, self._schedule, self._backlog, self._dropping, self._models, cluster = parts
        self._reuse_players = reuse_players
        self._listener = listener
        self._places = Places(self._roster, self._backlog.folder, self, workers, cluster)
        self._room = Room(self._roster, workers, cluster.threads if cluster else 0, self._models.width_of)
        self._gauge = Gauge()
        # Each batch in flight, oldest first, with those of its matches that have no result yet.
        self._out: dict[asyncio.Task[None], list[Job]] = {}
        # The same matches, each with the list that it is in.
        self._unfinished: dict[Job, list[Job]] = {}
        self._changed = asyncio.Event()
        self._told: set[str] = set()
        self._told_progress_at = 0.0
        self._waiting_for_money = False
        self._done = self._played = 0
        self.given_up = 0
        self.timing = Timing(0, 0)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        async with self._places.opened():
            try:
                yield self
            finally:
                for task in self._out:
                    task.cancel()
                await asyncio.gather(*self._out, return_exceptions=True)
        self._out.clear()
        self._tell_progress()

    async def play(self, seeds: Iterable[int]) -> None:
        """Returns when all their matches are over, or raises Stopped."""
        block: list[Job] = []
        block_seeds = SEEDS_PER_PLAYER if self._reuse_players else 1
        for count, index in enumerate(seeds, 1):
            jobs = self._unplayed(index)
            if not self._affords(block + jobs):
                await self._start(block)
                block = []
                await self._wait_for_money(jobs)
            block += jobs
            if count % block_seeds == 0:
                await self._start(block)
                block = []
        await self._start(block)
        await self._until(lambda: not self._out)

    def _unplayed(self, index: int) -> list[Job]:
        jobs = []
        for job in self._schedule.matches_of(index):
            if results := self._backlog.find(job):
                self._count(job, results)
            elif self._dropping.leaves_out(job):
                self._done += 1
            else:
                jobs.append(job)
        return jobs

    def _count(self, job: Job, results: Results) -> None:
        self._done += 1
        self._dropping.add(job, results)
        self._models.budget.note_finished(job, results)
        self._stop_buying_for_dropped(job)

    def _with_model(self, jobs: Sequence[Job]) -> list[Job]:
        return [job for job in jobs if self._roster.needs_model(job.lineup)]

    def _affords(self, jobs: Sequence[Job]) -> bool:
        paid = self._with_model(jobs)
        return not paid or self._models.budget.covers([*self._with_model(list(self._unfinished)), *paid])

    async def _wait_for_money(self, jobs: Sequence[Job]) -> None:
        """A seed whose cost can only be guessed is played when nothing else is, since that is how to learn it."""
        self._waiting_for_money = True
        await self._until(lambda: self._affords(jobs) or not self._out)
        self._waiting_for_money = False
        wanted = [job for job in jobs if not self._dropping.leaves_out(job)]
        if not self._affords(wanted) and self._models.budget.has_measured(self._with_model(wanted)):
            raise OutOfBudget("--max-spend")

    async def _start(self, jobs: Sequence[Job]) -> None:
        await asyncio.sleep(0)  # a long run of finished seeds can be interrupted, too
        for batch in batches(jobs, self._roster, self._places.route, reuse_players=self._reuse_players):
            lineup = batch[0].lineup
            await self._until(partial(self._room.fits, lineup))
            wanted = [job for job in batch if not self._dropping.leaves_out(job)]
            self._done += len(batch) - len(wanted)
            if wanted:
                await self._models.check(lineup)
                self._room.take(lineup)
                self._unfinished |= dict.fromkeys(wanted, wanted)
                task = asyncio.create_task(self._see_through(wanted, self._room.need_of(lineup)))
                task.add_done_callback(partial(self._batch_ended, lineup))
                self._out[task] = wanted

    def _batch_ended(self, lineup: Sequence[str], _: object) -> None:
        self._room.give_back(lineup)
        self._changed.set()

    async def _until(self, condition: Callable[[], bool]) -> None:
        """Meanwhile it raises whatever stops the league, and keeps the listener informed."""
        while True:
            for task in [task for task in self._out if task.done()]:
                self._without_dropped(self._out.pop(task))
                if not task.cancelled():
                    task.result()
            if stopped := self._models.stopped:
                raise stopped
            if time.monotonic() - self._told_progress_at >= LOOK_SECONDS:
                self._tell_progress()
            if condition():
                return
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                # Unlike `wait_for`, this never swallows a cancellation.
                async with asyncio.timeout(LOOK_SECONDS):
                    await self._changed.wait()

    async def _see_through(self, batch: list[Job], need: Need) -> None:
        """Each match is taken out of the list as it gets its result."""
        failures: Counter[Job] = Counter()
        while self._without_dropped(batch):
            for job in batch:
                self._backlog.clear(job)
                self._dropping.forget_pending(job)
            first, failure = batch[0], None
            try:
                timing = await self._places.play(list(batch), need)
                if need is not Need.HALF_A_CORE:
                    self.timing = Timing(
                        self.timing.whole + timing.whole, self.timing.starting + timing.starting
                    )
            except (LinkLost, OSError) as error:
                # Anything else is a mistake or a bug, which would come again.
                failure = error
            for job in list(batch):
                self._collect(job)
            if batch and (failure or batch[0] is first):
                failures[batch[0]] += 1
                await self._recover(
                    batch, failure or FileNotFoundError("its results have gone"), failures[batch[0]]
                )

    def _without_dropped(self, batch: list[Job]) -> list[Job]:
        """Takes the matches of dropped players out of a batch in flight. Those of the others stay in it."""
        for job in list(filter(self._dropping.leaves_out, batch)):
            self._unfinished.pop(job).remove(job)
            self._done += 1
        return batch

    async def _recover(self, batch: list[Job], error: Exception, count: int) -> None:
        if count <= REPLAYS:
            self._once(self._listener.note, f"a match will be played again: {error}")
            await asyncio.sleep(0.25 * count)
        elif isinstance(error, OSError):
            raise error  # the engine or the disk, which the next match would meet too
        else:
            job = batch.pop(0)
            del self._unfinished[job]
            self.given_up += 1
            self._listener.warn(f"match {job.match} is left unrated: {error}")

    def _collect(self, job: Job) -> None:
        if job in self._unfinished and (results := self._backlog.collect(job)):
            self._unfinished.pop(job).remove(job)
            self._played += 1
            self._count(job, results)
            self._dropping.note_absences(job, results)
            if why := self._dropping.first_error(job, results, self._backlog.folder):
                self._listener.warn(why)

    def _stop_buying_for_dropped(self, job: Job) -> None:
        """Ends a hopeless player's matches with a model. The oldest goes on, so that there is one to look at."""
        for key in self._dropping.newly_hopeless(job):
            paid = [
                task
                for task, batch in self._out.items()
                if batch and key in batch[0].lineup and self._roster.needs_model(batch[0].lineup)
            ]
            for task in paid[1:]:
                task.cancel()

    def _tell_progress(self) -> None:
        self._told_progress_at = time.monotonic()
        models = self._models
        waiting_for = models.waiting_for()
        if self._waiting_for_money and not waiting_for:
            waiting_for = "earlier seeds to show what the budget covers"
        now = Moment(
            done=self._done,
            total=self._schedule.count(),
            in_flight=len(self._out),
            played=self._played,
            partly_played=models.partly_played(self._unfinished),
            calls=models.spending.answers_this_run,
            spent=models.spending.spent(),
            waiting_for=waiting_for if self._out else "",
        )
        self._listener.progress(self._gauge.read(now))

    def _once(self, tell: Callable[[str], None], message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            tell(message)

    # What the workers call.

    async def deliver(self, match: str, call: Call) -> Delivery:
        return await self._models.deliver(match, call)

    async def played(self, job: Job) -> bool:
        self._collect(job)
        return self._dropping.still_wants(job)

    def fell_back(self, job: Job, slot: int) -> None:
        if job in self._unfinished:
            self._dropping.add_pending(job, slot, self._models.decisions_per_seat)
            self._stop_buying_for_dropped(job)

    def note(self, message: str) -> None:
        self._once(self._listener.note, message)

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        self._once(self._listener.warn, message)
