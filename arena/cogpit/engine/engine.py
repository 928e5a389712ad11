"""What a run has only one of, however many stores it plays for."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.engine.cluster import Cluster
from cogpit.engine.jobs import Job, Need, Roster
from cogpit.engine.pool import Pool
from cogpit.engine.worker import BatchRunner, Host, Timing
from cogpit.limits import cores
from cogpit.players.kinds import kind_of
from cogpit_referee.errors import bugs_as_crashes
from cogpit_referee.models import ModelService

# How many matches that mostly wait for a model one worker takes, before another is worth its memory.
WAITING_PER_WORKER = 100
# The same, where the referee has many quick turns to play between calls.
HURRIED_PER_WORKER = 8
# So many turns of Cogpit's own players are over about as soon as a worker would have started.
FEW_TURNS = 2000


class Resources:
    """The model service and the workers. A served competition has stores for each upload, which all share these."""

    def __init__(self, service: ModelService) -> None:
        self.service = service
        # Most matches share a worker for each core. Those of a `python:` seat, which may block, have workers apart.
        self.shared_workers, self.workers_apart = Pool(self), Pool(self)
        # By its store's folder, each engine that is at work.
        self._hosts: dict[Path, Host] = {}

    async def aclose(self) -> None:
        await self.service.__aexit__()

    @contextlib.asynccontextmanager
    async def lent_to(self, host: Host, folder: Path) -> AsyncIterator[None]:
        self._hosts[folder] = host
        try:
            yield
        finally:
            del self._hosts[folder]
            await self.end_workers_unless_needed()

    def cores_for_each(self) -> int:
        return max(1, cores() // max(1, len(self._hosts)))

    async def end_workers_unless_needed(self, but_by: Host | None = None) -> None:
        if all(host is but_by for host in self._hosts.values()):
            await asyncio.gather(self.shared_workers.aclose(), self.workers_apart.aclose())

    # What a worker calls. Each is passed on to the host of that folder.

    async def ask_host(self, folder: Path, method: str, *arguments: object) -> Any:
        return await getattr(self._hosts.get(folder, Host()), method)(*arguments)

    def tell_host(self, folder: Path, method: str, *arguments: object) -> None:
        getattr(self._hosts.get(folder, Host()), method)(*arguments)


class Share(NamedTuple):
    """One store's use of resources that others use too."""

    resources: Resources
    # Once this is true, no further match is begun.
    is_over: Callable[[], bool] = lambda: False


class Router:
    """To a cluster, to a worker, or to this process."""

    def __init__(
        self, folder: Path, host: Host, resources: Resources, workers: int | None, cluster: Cluster | None
    ) -> None:
        self._folder = folder.resolve()
        self._host = host
        self._workers = workers or cores()
        self._cluster = cluster
        self._shared, self._apart = resources.shared_workers, resources.workers_apart
        # By key, whether a worker can have a copy of that `python:` player.
        self._can_be_copied: dict[str, bool] = {}
        self._here = BatchRunner(folder, host)
        self._one_here_at_a_time = asyncio.Lock()

    async def admit(self, roster: Roster) -> None:
        """Before the roster's first job."""
        for key, occupant in roster.occupants.items():
            if kind_of(occupant).trusted and key not in self._can_be_copied:
                why = await self._apart.call("why_not_copied", roster, key, most=1)
                self._can_be_copied[key] = not why
                if why:
                    self._host.note(
                        f"{occupant.name} cannot be copied to other processes ({why}), so it plays one match at a time"
                    )

    def route(self, job: Job) -> tuple[bool, ...]:
        """Matches can share a batch only if this is the same for them."""
        return self._stays_here(job), job.has_trusted, job.can_travel

    def _stays_here(self, job: Job) -> bool:
        return not all(self._can_be_copied.get(key, True) for key in job.lineup)

    def _is_not_worth_a_worker(self, job: Job, matches_left: int) -> bool:
        are_ours = all(kind.built_in for kind in job.kinds) and not job.roster.needs_quiet_cores
        return are_ours and matches_left * job.roster.turns <= FEW_TURNS and not self._shared.has_workers

    async def play(self, batch: Sequence[Job], need: Need, matches_left: int) -> Timing:
        first, roster = batch[0], batch[0].roster
        if self._stays_here(first):
            async with self._one_here_at_a_time:
                return await self._here.play(batch)
        if self._cluster and need is Need.CLUSTER:
            return await self._cluster.play(batch, self._folder)
        if self._is_not_worth_a_worker(first, matches_left):
            with bugs_as_crashes():
                return await self._here.play(batch)
        pool = self._apart if first.has_trusted else self._shared
        may_exceed_cores = first.has_trusted and not roster.needs_quiet_cores
        matches_per_worker = HURRIED_PER_WORKER if roster.is_hurried else WAITING_PER_WORKER
        timing: Timing = await pool.call(
            "play",
            roster,
            [job.scheduled for job in batch],
            self._folder,
            most=self._workers if may_exceed_cores else min(self._workers, cores()),
            share=1 / matches_per_worker if need is Need.MODEL else 1,
        )
        return timing
