"""Plays matches on a Dask cluster: sends its workers the images that they lack, and fetches the matches' files."""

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
from cogpit.launch.containers import speaks_lines
from cogpit.listener import NOBODY
from cogpit.players.kinds import IMAGE
from cogpit_referee.errors import bugs_as_crashes
from cogpit_referee.log import log
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.records import PRIVATE, RESULTS, write_whole

CONNECT_SECONDS = 15
# These variables decide how a container runs, so a cluster's worker uses this machine's values and not its own.
_VARIABLES = ("BASE_IMAGE", "SEAT_MEMORY", "SEAT_CPUS")

CHUNK_BYTES = 32 << 20

# For each image's reference, the digest of the content that it must have, or "" if any content will do.
Images = Mapping[str, str]


class _Report(NamedTuple):
    """A cluster worker's answer to a batch: the matches' files, or else the images that it needs before it can play."""

    worker: str
    lacking: Images
    timing: Timing = Timing(0, 0)
    # The contents of the matches' files, by their paths in the run's folder.
    files: Mapping[Path, bytes] = {}


class ImageSender:
    """Sends Docker images to a cluster's workers. Each machine gets one at a time, as its workers may share Docker."""

    def __init__(self, client: Any, folder: Path) -> None:
        self._client = client
        self._folder = folder
        self._saved: dict[str, docker.SavedImage] = {}
        self._saving = asyncio.Lock()
        self._sending: dict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def send(self, images: Images, worker: str) -> None:
        async with self._sending[urlsplit(worker).hostname]:
            for reference in await self._on(worker, missing_images, images):
                image = await self._saved_as(reference)
                layers_there = await self._on(worker, docker.layers_here, image.digests)
                log("image_sent", image=reference, worker=worker, layers=len(image.digests) - layers_there)
                failure = await self._load(image, layers_there, worker)
                if failure and layers_there:  # Docker may want even the layers that it has
                    failure = await self._load(image, 0, worker)
                if failure or await self._on(worker, missing_images, {reference: images[reference]}):
                    raise Mistake(
                        f"the worker {worker} cannot load the image {reference}: "
                        f"{failure or 'its copy differs from this one'}"
                    )

    async def _saved_as(self, reference: str) -> docker.SavedImage:
        async with self._saving:
            if reference not in self._saved:
                if reference == docker.base_image():
                    await asyncio.to_thread(docker.relay_image, NOBODY)
                self._saved[reference] = await asyncio.to_thread(docker.save, reference, self._folder)
        return self._saved[reference]

    async def _load(self, image: docker.SavedImage, without: int, worker: str) -> str:
        """Loads the image on the worker, leaving out its `without` lowest layers. Returns why that failed, or ""."""
        name = f"cogpit-image-{secrets.token_hex(8)}.tar"
        with tempfile.TemporaryFile(dir=self._folder) as archive:
            await asyncio.to_thread(docker.write_archive, image, without, archive)
            archive.seek(0)
            while chunk := archive.read(CHUNK_BYTES):
                await self._on(worker, _append, name, chunk)
        return str(await self._on(worker, _load, name))

    async def _on(self, worker: str, function: Callable[..., object], *arguments: object) -> Any:
        run = self._client.run
        try:
            answers = await asyncio.to_thread(run, _in_a_thread, function, arguments, workers=[worker])
        except OSError as error:
            raise LinkLost(f"the worker {worker} failed while it was sent an image: {error}") from None
        return answers[worker]


class Cluster:
    """A connection to a Dask scheduler, whose workers have `threads` threads in all."""

    def __init__(self, client: Any, image_sender: ImageSender) -> None:
        self.threads: int = sum(client.nthreads().values())
        # By its address, how many matches each worker has played.
        self.played: Counter[str] = Counter()
        self._client = client
        self._image_sender = image_sender

    async def play(self, batch: Sequence[Job], league: Path) -> Timing:
        roster = batch[0].roster.for_a_cluster({key for job in batch for key in job.lineup})
        batch = [job._replace(roster=roster) for job in batch]
        report = await self._submit(batch)
        while report.lacking:
            await self._image_sender.send(report.lacking, report.worker)
            report = await self._submit(batch, workers=[report.worker], allow_other_workers=True)
        # A match's results are written last, since their presence says that the match is complete.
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
            report: _Report = await asyncio.wrap_future(executor.submit(_play_on_worker, batch, variables))
        except KilledWorker:
            raise LinkLost("its worker on the cluster died") from None
        finally:
            executor.shutdown(wait=False)
        return report

    def where_played(self, total: int) -> str:
        """Returns a line that says how many of `total` matches each worker played, and how many this machine did."""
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
        yield Cluster(client, ImageSender(client, Path(folder)))


def _play_on_worker(batch: Sequence[Job], variables: Mapping[str, str]) -> _Report:
    from distributed import get_worker

    worker = get_worker().address
    os.environ.update(variables)
    try:
        if missing := _missing_for(batch[0].roster):
            return _Report(worker, missing)
        with tempfile.TemporaryDirectory() as name, bugs_as_crashes():
            league = Path(name)
            timing = uvloop.run(BatchRunner(league, Host()).play(batch))
            paths = filter(Path.is_file, league.rglob("*"))
            files = {path.relative_to(league): path.read_bytes() for path in paths}
    except Mistake as mistake:
        raise Mistake(f"on the worker {worker}: {mistake}") from None
    except OSError as error:
        raise OSError(f"on the worker {worker}: {error}") from None
    return _Report(worker, {}, timing, files)


def _missing_for(roster: Roster) -> Images:
    """Returns the players' images that this machine lacks. If it has all, that is the relay's, where one is needed."""
    keys = [key for key, occupant in roster.occupants.items() if occupant.kind == IMAGE.name]
    players = {roster.occupants[key].value: roster.resolved[key] for key in keys}
    if missing := players and missing_images(players):
        return missing
    needs_a_relay = any("@" in name or not speaks_lines(docker.config_of(name)) for name in players)
    return missing_images({docker.base_image(): ""}) if needs_a_relay else {}


def missing_images(images: Images) -> Images:
    """Returns the images that this machine lacks or has with other content. Names with an @digest are skipped."""
    docker.run("version")
    return {name: content for name, content in images.items() if "@" not in name and not _has(name, content)}


def _has(reference: str, content: str) -> bool:
    with contextlib.suppress(docker.EngineError):
        return docker.content_of(reference) == content or not content
    return False


async def _in_a_thread(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    """Calls the function in a thread, because Dask runs this on a worker's event loop, which must not block."""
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
