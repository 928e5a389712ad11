"""The engine, which owns what several runs can share, and the router, which sends a run's matches to its workers."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

from cogpit.engine.cluster import Cluster, join_cluster
from cogpit.engine.jobs import Job, Need, Roster
from cogpit.engine.pool import Pool
from cogpit.engine.worker import BatchRunner, Host, Timing
from cogpit.limits import allow_open_files, cores
from cogpit.listener import Listener
from cogpit.players.kinds import kind_of
from cogpit_referee.errors import bugs_as_crashes
from cogpit_referee.log import log
from cogpit_referee.models import Ledger, ModelService, Stakes

# A worker takes this many matches that mostly wait for a model, before another worker is worth its memory.
WAITING_PER_WORKER = 100
# It takes only this many if the referee has many quick turns to play between model calls.
HURRIED_PER_WORKER = 8
# This many turns among built-in players take about as long as starting a worker.
FEW_TURNS = 2000


class Engine:
    """Owns what leagues and other runs of matches can share: the model service, worker processes and any cluster."""

    def __init__(
        self, service: ModelService, workers: int | None = None, cluster: Cluster | None = None
    ) -> None:
        """Makes the engine. `workers` is how many matches each run may play at once; None lets the machine decide."""
        log("engine_started", workers=workers, cores=cores())
        allow_open_files()
        self.service = service
        self.workers = workers
        self.cluster = cluster
        self.shared_workers = Pool(self)
        # A `python:` player may block its event loop, so its matches do not share a worker with others.
        self.python_workers = Pool(self)
        # The host of each run that is being served, by the run's folder.
        self._hosts: dict[Path, Host] = {}

    async def aclose(self) -> None:
        await self.service.__aexit__()

    @contextlib.asynccontextmanager
    async def serving(self, folder: Path, host: Host) -> AsyncIterator[None]:
        """Routes workers' calls about that folder's matches to `host` during the block, then ends those matches."""
        self._hosts[folder] = host
        try:
            yield
        finally:
            try:
                await self.end_matches_in(folder)
            finally:
                del self._hosts[folder]

    async def end_matches_in(self, folder: Path) -> None:
        """Ends the matches that are being played into that folder, and returns once no worker can write to it.

        If the engine is serving no other folder, the worker processes are ended too.
        """
        pools = (self.shared_workers, self.python_workers)
        is_the_only_run = self._hosts.keys() == {folder}
        endings = (pool.aclose() if is_the_only_run else pool.end_matches_in(folder) for pool in pools)
        await asyncio.gather(*endings)

    def cores_for_each_run(self) -> int:
        return max(1, cores() // max(1, len(self._hosts)))

    async def ask_host(self, folder: Path, method: str, *arguments: object) -> Any:
        """Calls a method of the `Host` that serves that folder, on a worker's behalf, and returns its answer."""
        return await getattr(self._hosts.get(folder, Host()), method)(*arguments)

    def tell_host(self, folder: Path, method: str, *arguments: object) -> None:
        """Calls a method of the `Host` that serves that folder, on behalf of a worker that waits for no answer.

        An error, such as a full disk, goes to the host's `stop`. Raising it here would only break the worker's link.
        """
        host = self._hosts.get(folder, Host())
        try:
            getattr(host, method)(*arguments)
        except Exception as error:
            host.stop(error)


@contextlib.asynccontextmanager
async def open_engine(
    listener: Listener, ledger: Ledger | None = None, workers: int | None = None, scheduler: str | None = None
) -> AsyncIterator[Engine]:
    """Yields an engine. `ledger` pays for the calls that check models. `scheduler` is a Dask cluster's address."""
    async with contextlib.AsyncExitStack() as stack:
        cluster = await stack.enter_async_context(join_cluster(scheduler)) if scheduler else None
        engine = Engine(ModelService(ledger, listener.warn, stakes=Stakes.RATED), workers, cluster)
        yield await stack.enter_async_context(contextlib.aclosing(engine))


class Router:
    """Sends each batch of matches to where it is played: a cluster, a worker process, or this process."""

    def __init__(self, folder: Path, host: Host, engine: Engine) -> None:
        self._folder = folder
        self._host = host
        self._workers = engine.workers or cores()
        self._cluster = engine.cluster
        self._shared_workers, self._python_workers = engine.shared_workers, engine.python_workers
        # By key, whether a worker can have a copy of that `python:` player.
        self._can_be_copied: dict[str, bool] = {}
        self._here = BatchRunner(folder, host)
        self._one_here_at_a_time = asyncio.Lock()

    async def _try_copying(self, roster: Roster) -> None:
        """Records which of the roster's `python:` players a worker can rebuild, and tells the user of any others."""
        for key, occupant in roster.occupants.items():
            if kind_of(occupant).trusted and key not in self._can_be_copied:
                why = await self._python_workers.call("why_not_copied", roster, key, most=1)
                self._can_be_copied[key] = not why
                if why:
                    self._host.note(
                        f"{occupant.name} cannot be copied to other processes ({why}), so it plays one match at a time"
                    )

    async def route(self, job: Job) -> tuple[bool, ...]:
        """Returns flags that say where the job can be played. Only jobs with equal flags may share a batch."""
        return await self._stays_here(job), job.has_trusted, job.can_travel

    async def _stays_here(self, job: Job) -> bool:
        if job.has_trusted:
            await self._try_copying(job.roster)
        return not all(self._can_be_copied.get(key, True) for key in job.lineup)

    def _is_not_worth_a_worker(self, job: Job, matches_left: int) -> bool:
        are_built_in = all(kind.built_in for kind in job.kinds) and not job.roster.needs_quiet_cores
        are_few = matches_left * job.roster.turns <= FEW_TURNS
        return are_built_in and are_few and not self._shared_workers.has_workers

    async def play(self, batch: Sequence[Job], need: Need, matches_left: int) -> Timing:
        first, roster = batch[0], batch[0].roster
        if await self._stays_here(first):
            async with self._one_here_at_a_time:
                return await self._here.play(batch)
        if self._cluster and need is Need.CLUSTER:
            return await self._cluster.play(batch, self._folder)
        if self._is_not_worth_a_worker(first, matches_left):
            with bugs_as_crashes():
                return await self._here.play(batch)
        pool = self._python_workers if first.has_trusted else self._shared_workers
        may_exceed_cores = first.has_trusted and not roster.needs_quiet_cores
        matches_per_worker = HURRIED_PER_WORKER if roster.is_hurried else WAITING_PER_WORKER
        most = self._workers if may_exceed_cores else min(self._workers, cores())
        share = 1 / matches_per_worker if need is Need.MODEL else 1
        matches = [job.scheduled for job in batch]
        timing: Timing = await pool.call("play", roster, matches, self._folder, most=most, share=share)
        return timing
