"""Plays matches on a Dask cluster, and brings their files home."""

import asyncio
import contextlib
import os
import secrets
import tempfile
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import uvloop

from cogpit.engine.jobs import Job, Roster
from cogpit.engine.pool import LinkLost
from cogpit.engine.worker import BatchRunner, Host, Timing
from cogpit.launch import docker
from cogpit.launch.docker import SavedImage, layers_here, save, write_archive
from cogpit.players.kinds import IMAGE
from cogpit_referee.errors import bugs_as_crashes
from cogpit_referee.log import log
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.records import PRIVATE, RESULTS, write_whole

CONNECT_SECONDS = 15
# They decide how a container runs, so a worker takes this machine's in place of its own.
_VARIABLES = ("BASE_IMAGE", "SEAT_MEMORY", "SEAT_CPUS")

CHUNK_BYTES = 32 << 20

# By its reference, the content that an image must have, or "" if any will do.
Images = Mapping[str, str]


class _Report(NamedTuple):
    """From the worker that was given a batch. If it lacks any image, it has played nothing."""

    worker: str
    lacking: Images
    timing: Timing = Timing(0, 0)
    # By their paths in the league's folder.
    files: Mapping[Path, bytes] = {}


class Shipper:
    """Each image is saved here once. A machine is sent one at a time, since its workers may share an engine."""

    def __init__(self, client: Any, folder: Path) -> None:
        self._client = client
        self._folder = folder
        self._saved: dict[str, SavedImage] = {}
        self._saving = asyncio.Lock()
        self._sending: dict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def send(self, images: Images, worker: str) -> None:
        async with self._sending[urlsplit(worker).hostname]:
            for reference in await self._on(worker, lacking, images):
                image = await self._saved_as(reference)
                layers_there = await self._on(worker, layers_here, image.digests)
                log("image_sent", image=reference, worker=worker, layers=len(image.digests) - layers_there)
                failure = await self._load(image, layers_there, worker)
                if failure and layers_there:  # an engine may want even those that it has
                    failure = await self._load(image, 0, worker)
                if failure or await self._on(worker, lacking, {reference: images[reference]}):
                    raise Mistake(
                        f"the worker {worker} cannot take the image {reference}: {failure or 'it differs there'}"
                    )

    async def _saved_as(self, reference: str) -> SavedImage:
        async with self._saving:
            if reference not in self._saved:
                self._saved[reference] = await asyncio.to_thread(save, reference, self._folder)
        return self._saved[reference]

    async def _load(self, image: SavedImage, without: int, worker: str) -> str:
        """Gives why it failed, or ""."""
        name = f"cogpit-image-{secrets.token_hex(8)}.tar"
        with tempfile.TemporaryFile(dir=self._folder) as archive:
            await asyncio.to_thread(write_archive, image, without, archive)
            archive.seek(0)
            while chunk := archive.read(CHUNK_BYTES):
                await self._on(worker, _append, name, chunk)
        return str(await self._on(worker, _load, name))

    async def _on(self, worker: str, function: Callable[..., object], *arguments: object) -> Any:
        try:
            answers = await asyncio.to_thread(
                self._client.run, _in_a_thread, function, arguments, workers=[worker]
            )
        except OSError as error:
            raise LinkLost(f"the worker {worker} failed while it was sent an image: {error}") from None
        return answers[worker]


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
        each.value: roster.resolved[key] for key, each in roster.occupants.items() if each.kind == IMAGE.name
    }
    return {docker.base_image(): "", **players} if players else {}


def lacking(images: Images) -> Images:
    """On a worker. An image that is named by its digest can only be pulled."""
    docker.run("version")
    return {name: content for name, content in images.items() if "@" not in name and not _has(name, content)}


def _has(reference: str, content: str) -> bool:
    with contextlib.suppress(docker.EngineError):
        return docker.content_of(reference) == content or not content
    return False


async def _in_a_thread(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    """Dask calls this on a worker's event loop, which must go on answering."""
    return await asyncio.to_thread(function, *arguments)


def _append(name: str, chunk: bytes) -> None:
    with Path(tempfile.gettempdir(), name).open("ab") as archive:
        archive.write(chunk)


def _load(name: str) -> str:
    archive = Path(tempfile.gettempdir(), name)
    try:
        docker.run("load", "--quiet", f"--input={archive}", seconds=docker.PULL_SECONDS)
    except docker.EngineError as error:
        return str(error)
    finally:
        archive.unlink()
    return ""
