"""Plays one run's jobs that have no result yet, as the engine has room and the budget has money for them."""

import asyncio
import contextlib
import itertools
import math
import operator
from collections import Counter
from collections.abc import AsyncIterator, Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cogpit.engine.budget import Budget, ProgressMeter, RunCounts
from cogpit.engine.cache import Duplicates, ResultCache
from cogpit.engine.engine import Engine, Router
from cogpit.engine.jobs import Job, Need, Supervisor, Waste
from cogpit.engine.pool import LinkLost
from cogpit.engine.queue import SEEDS_PER_PLAYER, BatchQueue, Capacity, Probation, SecondStarts, batches
from cogpit.engine.worker import Host, Timing
from cogpit.listener import Listener
from cogpit.players import journal
from cogpit.store import match_folder
from cogpit_referee.errors import OutOfBudget, Stopped, TurnIsOver
from cogpit_referee.failures import Cause
from cogpit_referee.log import log
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Call, Delivery, Ledger, Payer
from cogpit_referee.replay.formats import Results
from cogpit_referee.replay.records import log_path

# How many times a match is begun again after its worker, Docker or the disk has failed.
RETRIES = 3
# The seconds between checks on whether a model has room for more matches, and between reports of progress.
POLL_SECONDS = 0.1


class SchedulerOptions(NamedTuple):
    # Whether one process or container plays a seat on many seeds.
    reuse_players: bool = False
    # Whether a reused player may meet a seed again, in another slot. That is for practice, which decides nothing.
    reuse_across_lineups: bool = False
    # Once this returns true, no further match is begun, so that other runs can have the engine.
    must_make_way: Callable[[], bool] = lambda: False
    # Whether matches must begin in their order, even while a player is limited to one match at a time.
    keeps_order: bool = False


class Scheduler(Host):
    """Starts the matches of one league or other run on an engine, makes their model calls, and stores results."""

    def __init__(
        self,
        engine: Engine,
        cache: ResultCache,
        ledger: Ledger,
        options: SchedulerOptions,
        listener: Listener,
    ) -> None:
        self.folder = cache.store.folder.resolve()
        # The seconds that its matches with outside players have taken.
        self.timing = Timing(0, 0)
        self._engine = engine
        self._service = engine.service
        self._payer = Payer(ledger, cache.store)
        self._cache = cache
        self._options = options
        self._listener = listener
        self._budget = Budget(ledger, cache.store, reuses_players=options.reuse_players)
        self._gauge = ProgressMeter()
        self._loop = asyncio.get_running_loop()
        self._supervisor = Supervisor()
        self._probation = Probation()
        self._capacity = Capacity(engine)
        self._waiting = BatchQueue(self._capacity, self._probation, keeps_order=options.keeps_order)
        self._router = Router(self.folder, self, engine)
        self._second_starts = SecondStarts()
        self._duplicates = Duplicates()
        # Each batch in flight, oldest first, with those of its jobs that have no result yet.
        self._in_flight: dict[asyncio.Task[None], list[Job]] = {}
        # The jobs that wait or are in flight, by match, each with its batch.
        self._unfinished: dict[str, tuple[Job, list[Job]]] = {}
        # The error that stops the run, which the current call of `play` raises.
        self._stopped: Exception | None = None
        self._changed = asyncio.Event()
        self._told: set[Hashable] = set()
        self._told_progress_at = -math.inf
        self._waiting_for_money = self._is_making_way = False
        self._done = self._total = self.matches_played = self._given_up = 0

    async def play(
        self,
        groups: Iterable[Sequence[Job]],
        *,
        total: int,
        done: int = 0,
        supervisor: Supervisor | None = None,
    ) -> None:
        """Plays the jobs until each has a stored result or has been left out. Raises Stopped if any cannot finish.

        A group, such as the matches of one seed, is begun only if the money is likely to finish it. `done` and `total`
        count the matches of the whole run, for its progress line.
        """
        self._supervisor = supervisor or Supervisor()
        self._done, self._total, self._given_up = done, total, 0
        try:
            await self._play_groups(groups)
        except BaseException:
            await self._payer.ledger.stop(self._abandon_batches, self._listener.note)
            raise
        finally:
            self._tell_progress()
        if self._given_up:
            raise Stopped(
                f"{self._given_up} matches could not be rated; run the same command again to retry them"
            )

    async def _play_groups(self, groups: Iterable[Sequence[Job]]) -> None:
        block: list[Job] = []
        groups_per_block = SEEDS_PER_PLAYER if self._options.reuse_players else 1
        for count, group in enumerate(groups, 1):
            jobs = self._unplayed(group)
            if not self._affords(block + jobs):
                await self._start(block)
                block = []
                await self._wait_for_money(jobs)
            block += jobs
            if count % groups_per_block == 0:
                await self._start(block)
                block = []
        await self._start(block)
        await self._run_until(self._is_idle)

    def _is_idle(self) -> bool:
        return not (self._in_flight or self._waiting)

    async def _abandon_batches(self) -> None:
        """Cancels all batches and ends their matches, so that nothing writes to a folder when its match restarts."""
        for task in self._in_flight:
            task.cancel()
        await asyncio.gather(*self._in_flight, return_exceptions=True)
        for job, _ in self._unfinished.values():
            self._probation.abandoned(job)
        await self._engine.end_matches_in(self.folder)
        self._in_flight, self._unfinished, self._stopped, self._waiting_for_money = {}, {}, None, False
        self._waiting.clear()
        self._duplicates = Duplicates()

    def _unplayed(self, group: Sequence[Job]) -> list[Job]:
        jobs, finished = [], []
        for job in group:
            if results := self._cache.find(job):
                self._probation.finished(job, results)
                self._count(job, results, just_played=False)
                finished.append(job)
            elif self._supervisor.leaves_out(job):
                self._done += 1
            else:
                jobs.append(job)
        originals = self._duplicates.originals(jobs, finished) if jobs else []
        for job in finished:
            self._copy_duplicates_of(job)
        return originals

    def _copy_duplicates_of(self, job: Job) -> None:
        for duplicate in self._duplicates.copy_from(job, self._cache.store.folder):
            if results := self._cache.collect(duplicate.match):
                self._count(duplicate, results, just_played=True)

    def _count(self, job: Job, results: Results, *, just_played: bool) -> None:
        self._done += 1
        self._budget.note_finished(job, results)
        self._cancel_paid_matches_of(self._supervisor.finished(job, results, just_played=just_played))

    def _affords(self, jobs: Sequence[Job]) -> bool:
        unfinished = (job for job, _ in self._unfinished.values())
        return not any(job.models for job in jobs) or self._budget.covers(itertools.chain(unfinished, jobs))

    async def _wait_for_money(self, jobs: Sequence[Job]) -> None:
        """Waits until the budget covers the jobs or the run is idle. Raises OutOfBudget if they cost too much.

        Jobs whose cost can only be guessed are let through once the run is idle, since playing them measures it.
        """
        log("matches_waiting", cause="max_spend")
        self._waiting_for_money = True
        await self._run_until(lambda: self._affords(jobs) or self._is_idle())
        self._waiting_for_money = False
        wanted = [job for job in jobs if not self._supervisor.leaves_out(job)]
        if not self._affords(wanted) and self._budget.has_measured(wanted):
            raise OutOfBudget("--max-spend")

    async def _start(self, jobs: Sequence[Job]) -> None:
        await asyncio.sleep(0)  # so that a long run of finished groups can be interrupted too
        routes = {job: await self._router.route(job) for job in jobs}
        reuse, across = self._options.reuse_players, self._options.reuse_across_lineups
        for batch in batches(routes, reuse_players=reuse, across_lineups=across):
            self._unfinished |= {job.match: (job, batch) for job in batch}
            if self._without_dropped(batch):
                await self._check_models(batch[0])
                self._waiting.add(batch)
                await self._run_until(self._waiting.can_take_another)

    def _launch(self, batch: list[Job]) -> None:
        first = batch[0]
        self._capacity.take(first)
        self._probation.begins(first, self._supervisor)
        task = asyncio.create_task(self._play_batch(batch, self._capacity.need_of(first)))
        task.add_done_callback(partial(self._batch_ended, first))
        self._in_flight[task] = batch

    async def _check_models(self, job: Job) -> None:
        """Checks that all the roster's models work, if the job uses any, so that a wrong id is found early."""
        for model_id, users in job.roster.users_by_model().items() if job.models else ():
            model = job.roster.access.models[model_id]
            if job.roster.allowance.dollars < math.inf:
                model.require_price("dollars_per_match")
            await self._service.check(model, users)

    def _batch_ended(self, first: Job, _: object) -> None:
        self._capacity.give_back(first)
        self._changed.set()

    async def _run_until(self, condition: Callable[[], bool]) -> None:
        """Launches batches and reports progress until the condition holds. Raises any error that stops the run."""
        while True:
            for task in [task for task in self._in_flight if task.done()]:
                self._without_dropped(self._in_flight.pop(task))
                if not task.cancelled():
                    task.result()
            if self._stopped:
                raise self._stopped
            if not self._must_make_way():
                is_quiet = not self._in_flight
                self._waiting.launch_what_fits(self._without_dropped, self._launch, is_quiet=is_quiet)
            elif self._unfinished and not self._in_flight:
                raise TurnIsOver("it has made way for others")
            if self._loop.time() - self._told_progress_at >= POLL_SECONDS:
                self._tell_progress()
            if condition():
                return
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                # Unlike `wait_for`, this never swallows a cancellation.
                async with asyncio.timeout(POLL_SECONDS):
                    await self._changed.wait()

    def _must_make_way(self) -> bool:
        """Returns whether to stop starting matches so that others get the engine. Never before one has finished."""
        if not self._is_making_way and self.matches_played > 0:
            self._is_making_way = self._options.must_make_way()
        return self._is_making_way

    async def _play_batch(self, batch: list[Job], need: Need) -> None:
        """Plays the batch, with retries after failures, and takes each job out of the list as it gets its result."""
        failures: Counter[Job] = Counter()
        while self._without_dropped(batch) and not self._must_make_way():
            for job in batch:
                self._cache.clear(job)
                self._supervisor.begins(job)
            first, failure = batch[0], None
            try:
                timing = await self._router.play(list(batch), need, self._total - self._done)
                if not first.is_quick:
                    self.timing = Timing(*map(operator.add, self.timing, timing))
            except (LinkLost, OSError) as error:
                # Any other error is a user's mistake or a bug, which a retry would only repeat.
                failure = error
            for job in list(batch):
                self._collect(job.match)
            if batch and (failure or batch[0] is first):
                failures[batch[0]] += 1
                failure = failure or FileNotFoundError("its results file is missing")
                await self._recover(batch[0], failure, failures[batch[0]])

    def _take_out(self, job: Job) -> None:
        _, batch = self._unfinished.pop(job.match)
        batch.remove(job)
        self._probation.abandoned(job)

    def _without_dropped(self, batch: list[Job]) -> list[Job]:
        """Takes the jobs of dropped players out of the batch, and returns it."""
        for job in list(filter(self._supervisor.leaves_out, batch)):
            self._take_out(job)
            self._done += 1
        return batch

    async def _recover(self, job: Job, error: Exception, count: int) -> None:
        if count <= RETRIES:
            cause = "worker_lost" if isinstance(error, LinkLost) else "system"
            log("match_retry", match=job.match, cause=cause)
            self.note(f"a match will be played again: {error}")
            await asyncio.sleep(0.25 * count)
        elif isinstance(error, OSError):
            raise error  # Docker or the disk has failed, and would fail the next match too
        else:
            self._take_out(job)
            self._given_up += 1
            self.warn(f"match {job.match} is left unrated: {error}")

    def _collect(self, match: str) -> None:
        job, _ = self._unfinished.get(match, (None, None))
        if job and (results := self._cache.collect(match)):
            if self._second_starts.is_due(job, results):
                self._start_again_alone(job)
                return
            failed = self._probation.finished(job, results)
            self._take_out(job)
            self._changed.set()
            if failed:
                self._give_up_on(failed, job)
                return
            self.matches_played += 1
            self._count(job, results, just_played=True)
            self._copy_duplicates_of(job)
            for key, seat in zip(job.lineup, results["seats"], strict=True):
                if Cause.ERROR in seat["fallbacks"] and self._is_new(key):
                    self.warn(_first_error(job, seat["slot"], match_folder(self._cache.store.folder, match)))

    def _start_again_alone(self, job: Job) -> None:
        log("match_retry", match=job.match, cause="not_ready")
        self._cache.discard([job])
        self._take_out(job)
        self._unfinished[job.match] = job, (batch := [job])
        self._waiting.add_alone(batch)

    def _give_up_on(self, failed: Mapping[str, Waste], job: Job) -> None:
        """Sets aside a match that was wasted on late or cut-off replies. Drops those players, or stops the run."""
        folder = self._cache.set_aside(job)
        self._done += 1
        for key, waste in failed.items():
            name = job.roster.occupants[key].name
            log("player_dropped", player=name, cause="first_match_wasted")
            if self._supervisor.gives_up_on(key, waste):
                self.warn(waste.message(name, folder))
            else:
                self.stop(Mistake(waste.message(name, folder)))

    def _cancel_paid_matches_of(self, dropped: Iterable[str]) -> None:
        """Cancels each dropped player's running batches that call a model, except the oldest, kept for inspection."""
        for key in dropped:
            theirs = [task for task, batch in self._in_flight.items() if batch and key in batch[0].lineup]
            for task in [task for task in theirs if self._in_flight[task][0].models][1:]:
                task.cancel()

    def _tell_progress(self) -> None:
        self._told_progress_at = self._loop.time()
        waiting_for = self._service.waiting_for()
        if self._waiting_for_money and not waiting_for:
            waiting_for = "earlier seeds to finish, which will show how many more the budget covers"
        now = RunCounts(
            done=self._done,
            total=self._total,
            in_flight=len(self._in_flight),
            played=self.matches_played,
            partly_played=sum(self._budget.part_played(job) for job, _ in self._unfinished.values()),
            calls=self._budget.answers_this_run,
            spent=self._payer.ledger.spent,
            waiting_for=waiting_for if self._in_flight else "",
        )
        self._listener.progress(self._gauge.read(now))

    def _is_new(self, subject: Hashable) -> bool:
        """Returns True only the first time that it is given a subject, so that the user is told each thing once."""
        is_new = subject not in self._told
        self._told.add(subject)
        return is_new

    # The methods of `Host`, which the matches call.

    async def deliver(self, call: Call, on_send: Callable[[], None] | None = None) -> Delivery:
        """Makes a model call for a match. If the call raises, this stops all play and waits until it is cancelled."""
        try:
            width = self._service.width_of(call.model)
            delivery = await self._service.deliver(call, payer=self._payer)
        except Exception as error:
            self.stop(error)
            await asyncio.Event().wait()
        if self._service.width_of(call.model) > width:
            self._changed.set()
        if not delivery.from_cache:
            self._budget.note_answer(call.match, call.cost_of(delivery))
        return delivery

    def stop(self, error: Exception) -> None:
        self._stopped = self._stopped or error

    async def played(self, match: str) -> bool:
        _, batch = self._unfinished.get(match, (None, []))
        self._collect(match)
        return bool(self._without_dropped(batch)) and not self._must_make_way()

    def fell_back(self, match: str, slot: int) -> None:
        if match in self._unfinished:
            self._cancel_paid_matches_of(self._supervisor.fell_back(self._unfinished[match][0], slot))

    def accepted(self, match: str, slot: int) -> None:
        if match in self._unfinished:
            self._probation.accepted(self._unfinished[match][0].lineup[slot])
            self._changed.set()

    def note(self, message: str) -> None:
        if self._is_new(message):
            self._listener.note(message)

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        if self._is_new(message):
            self._listener.warn(message, excerpt)


@contextlib.asynccontextmanager
async def open_scheduler(
    engine: Engine, cache: ResultCache, ledger: Ledger, options: SchedulerOptions, listener: Listener
) -> AsyncIterator[Scheduler]:
    """Yields a scheduler that plays matches into the cache's folder. Leaving the block ends any still playing."""
    scheduler = Scheduler(engine, cache, ledger, options, listener)
    try:
        async with engine.serving(scheduler.folder, scheduler):
            yield scheduler
    finally:
        if engine.cluster:
            listener.note(engine.cluster.where_played(scheduler.matches_played))


def _first_error(job: Job, slot: int, folder: Path) -> str:
    """Returns a warning that says how a player's own code first failed in that match, and where to read more."""
    errors = (attempt for attempt in journal.attempts(folder, slot) if attempt.get("cause") == Cause.ERROR)
    detail = next((attempt.get("detail") for attempt in errors), Cause.ERROR)
    its_log = log_path(folder, slot)
    return (
        f"{job.occupants[slot].name} failed to decide, so a fallback was played: {detail}; "
        f"see {its_log if its_log.exists() else folder}"
    )
