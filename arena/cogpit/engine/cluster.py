"""Plays matches on a Dask cluster, and brings their files home."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

import uvloop

from cogpit.engine.jobs import Job
from cogpit.engine.rpc import LinkLost
from cogpit.engine.runner import BatchRunner, Host, Timing
from cogpit_referee.errors import bugs_as_crashes
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import PRIVATE, RESULTS, write_whole

CONNECT_SECONDS = 15


class Cluster:
    """A connection to a Dask scheduler, whose workers have `threads` threads in all."""

    def __init__(self, client: Any, threads: int) -> None:
        self.threads = threads
        self._executor = client.get_executor(pure=False)

    async def play(self, batch: Sequence[Job], league: Path) -> Timing:
        from distributed import KilledWorker

        roster = batch[0].roster.for_a_cluster({key for job in batch for key in job.lineup})
        batch = [job._replace(roster=roster) for job in batch]
        try:
            timing, files = await asyncio.wrap_future(self._executor.submit(_play_afar, batch))
        except KilledWorker:
            raise LinkLost("its worker on the cluster died") from None
        # A match's results come last, since they say that it is whole.
        for path in sorted(files, key=lambda path: path.name == RESULTS):
            here = league / path
            here.parent.mkdir(0o700 if here.parent.name == PRIVATE else 0o777, parents=True, exist_ok=True)
            if path.name == RESULTS:
                write_whole(here, [files[path].decode()])
            else:
                here.write_bytes(files[path])
        return Timing(*timing)

    def close(self) -> None:
        self._executor.shutdown(wait=False)


@contextlib.asynccontextmanager
async def join_cluster(address: str) -> AsyncIterator[Cluster]:
    from distributed import Client

    try:
        client: Any = await asyncio.to_thread(Client, address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Mistake(f"cannot reach the scheduler {address}: {error}") from None
    with (
        contextlib.closing(client),
        contextlib.closing(Cluster(client, sum(client.nthreads().values()))) as cluster,
    ):
        yield cluster


def _play_afar(batch: Sequence[Job]) -> tuple[Timing, dict[Path, bytes]]:
    """With the matches' files, by their paths in the league's folder."""
    with tempfile.TemporaryDirectory() as name:
        league = Path(name)
        with bugs_as_crashes():
            timing = uvloop.run(BatchRunner(league, Host()).play(batch))
        return timing, {
            file.relative_to(league): file.read_bytes() for file in league.rglob("*") if file.is_file()
        }
