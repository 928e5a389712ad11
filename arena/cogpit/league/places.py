"""Where each batch of matches is played."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from cogpit.league.batch_player import BatchPlayer, League, Timing
from cogpit.league.cluster import Cluster
from cogpit.league.room import Need, cores
from cogpit.league.roster import Roster
from cogpit.league.schedule import Job
from cogpit.league.workers import Workers
from cogpit.matches.seat_kinds import kind_of

# How many matches that mostly wait for a model one worker takes, before another is worth its memory.
WAITING_PER_WORKER = 100
# The same, where the referee has many quick turns to play between calls.
HURRIED_PER_WORKER = 8


class Places:
    """Most matches share a worker for each core. Those of a `python:` seat, which may block, have workers apart."""

    def __init__(
        self, roster: Roster, folder: Path, league: League, workers: int | None, cluster: Cluster | None
    ) -> None:
        self._roster = roster
        self._folder = folder
        self._league = league
        self._cluster = cluster
        wanted = workers or cores()
        one_per_core = min(wanted, cores())
        self._shared = Workers(one_per_core, league, roster, folder.resolve())
        self._apart = Workers(
            one_per_core if roster.needs_quiet_cores() else wanted, league, roster, folder.resolve()
        )
        self._waiting_per_worker = HURRIED_PER_WORKER if roster.is_hurried() else WAITING_PER_WORKER
        # The players that no worker can have a copy of. They play in this process, one match at a time.
        self._homebound: set[str] = set()
        self._home = BatchPlayer(roster, folder, league)
        self._at_home = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        async with self._shared, self._apart:
            for key, occupant in self._roster.occupants.items():
                if kind_of(occupant).trusted and (why := await self._apart.call("why_not_copied", key)):
                    self._homebound.add(key)
                    self._league.note(
                        f"{occupant.name} cannot be copied to other processes ({why}), so it plays one match at a time"
                    )
            yield

    def route(self, lineup: Sequence[str]) -> tuple[bool, ...]:
        """Matches can share a batch only if this is the same for them."""
        at_home = not self._homebound.isdisjoint(lineup)
        return at_home, self._roster.has_trusted(lineup), self._roster.can_travel(lineup)

    async def play(self, batch: Sequence[Job], need: Need) -> Timing:
        at_home, trusted, _ = self.route(batch[0].lineup)
        if at_home:
            async with self._at_home:
                return await self._home.play(batch)
        if self._cluster and need is Need.CLUSTER:
            return await self._cluster.play(self._roster, batch, self._folder)
        share = 1 / self._waiting_per_worker if need is Need.MODEL else 1
        timing: Timing = await (self._apart if trusted else self._shared).call("play", batch, share=share)
        return timing
