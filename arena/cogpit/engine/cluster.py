"""Plays matches on a Dask cluster, and brings their files home."""

import asyncio
import contextlib
import os
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import uvloop

from cogpit.engine.jobs import Job, Roster
from cogpit.engine.rpc import LinkLost
from cogpit.engine.runner import BatchRunner, Host, Timing
from cogpit.engine.shipping import Images, Shipper, lacking
from cogpit.launch import docker
from cogpit.matches.seat_kinds import IMAGE
from cogpit_referee.errors import bugs_as_crashes
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import PRIVATE, RESULTS, write_whole

CONNECT_SECONDS = 15
# They decide how a container runs, so a worker takes this machine's in place of its own.
_VARIABLES = ("BASE_IMAGE", "SEAT_MEMORY", "SEAT_CPUS")


class _Report(NamedTuple):
    """From the worker that was given a batch. If it lacks any image, it has played nothing."""

    worker: str
    lacking: Images
    timing: Timing = Timing(0, 0)
    # By their paths in the league's folder.
    files: Mapping[Path, bytes] = {}


class Cluster:
    """A connection to a Dask scheduler, whose workers have `threads` threads in all."""

    def __init__(self, client: Any, shipper: Shipper) -> None:
        self.threads: int = sum(client.nthreads().values())
        # By its address, how many matches each worker has played.
        self.played: Counter[str] = Counter()
        self._client = client
        self._shipper = shipper

    async def play(self, batch: Sequence[Job], league: Path) -> Timing:
        roster = batch[0].roster.for_a_cluster({key for job in batch for key in job.lineup})
        batch = [job._replace(roster=roster) for job in batch]
        report = await self._submit(batch)
        while report.lacking:
            await self._shipper.send(report.lacking, report.worker)
            report = await self._submit(batch, workers=[report.worker], allow_other_workers=True)
        # A match's results come last, since they say that it is whole.
        for path in sorted(report.files, key=lambda path: path.name == RESULTS):
            here = league / path
            here.parent.mkdir(0o700 if here.parent.name == PRIVATE else 0o777, parents=True, exist_ok=True)
            if path.name == RESULTS:
                write_whole(here, [report.files[path].decode()])
                self.played[report.worker] += 1
            else:
                here.write_bytes(report.files[path])
        return report.timing

    async def _submit(self, batch: Sequence[Job], **where: object) -> _Report:
        from distributed import KilledWorker

        variables = {name: os.environ.get(name, "") for name in _VARIABLES}
        executor = self._client.get_executor(pure=False, **where)
        try:
            report: _Report = await asyncio.wrap_future(executor.submit(_play_afar, batch, variables))
        except KilledWorker:
            raise LinkLost("its worker on the cluster died") from None
        finally:
            executor.shutdown(wait=False)
        return report

    def where_played(self, total: int) -> str:
        """Of that many matches, of which the rest were played here."""
        counts = {**dict(sorted(self.played.items())), "this machine": max(0, total - self.played.total())}
        return "matches played: " + ", ".join(f"{count} on {place}" for place, count in counts.items())


@contextlib.asynccontextmanager
async def join_cluster(address: str) -> AsyncIterator[Cluster]:
    from distributed import Client

    try:
        client: Any = await asyncio.to_thread(Client, address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Mistake(f"cannot reach the scheduler {address}: {error}") from None
    with contextlib.closing(client), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Cluster(client, Shipper(client, Path(folder)))


def _play_afar(batch: Sequence[Job], variables: Mapping[str, str]) -> _Report:
    from distributed import get_worker

    worker = get_worker().address
    os.environ.update(variables)
    try:
        if (images := _images_for(batch[0].roster)) and (missing := lacking(images)):
            return _Report(worker, missing)
        with tempfile.TemporaryDirectory() as name, bugs_as_crashes():
            league = Path(name)
            timing = uvloop.run(BatchRunner(league, Host()).play(batch))
            files = {
                file.relative_to(league): file.read_bytes() for file in league.rglob("*") if file.is_file()
            }
    except Mistake as mistake:
        raise Mistake(f"on the worker {worker}: {mistake}") from None
    except OSError as error:
        raise OSError(f"on the worker {worker}: {error}") from None
    return _Report(worker, {}, timing, files)


def _images_for(roster: Roster) -> Images:
    players = {
        each.value: roster.pins[key] for key, each in roster.occupants.items() if each.kind == IMAGE.name
    }
    return {docker.base_image(): "", **players} if players else {}
