"""Sends images to the workers of a cluster that lack them."""

import asyncio
import contextlib
import secrets
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cogpit.engine.rpc import LinkLost
from cogpit.launch import docker, image_archives
from cogpit.launch.image_archives import SavedImage
from cogpit_referee.log import log
from cogpit_referee.mistakes import Mistake

CHUNK_BYTES = 32 << 20

# By its reference, the content that an image must have, or "" if any will do.
Images = Mapping[str, str]


def lacking(images: Images) -> Images:
    """On a worker. An image that is named by its digest can only be pulled."""
    docker.run("version")
    return {name: content for name, content in images.items() if "@" not in name and not _has(name, content)}


def _has(reference: str, content: str) -> bool:
    with contextlib.suppress(docker.EngineError):
        return docker.content_of(reference) == content or not content
    return False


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
                layers_there = await self._on(worker, image_archives.layers_here, image.digests)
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
                self._saved[reference] = await asyncio.to_thread(image_archives.save, reference, self._folder)
        return self._saved[reference]

    async def _load(self, image: SavedImage, without: int, worker: str) -> str:
        """Gives why it failed, or ""."""
        name = f"cogpit-image-{secrets.token_hex(8)}.tar"
        with tempfile.TemporaryFile(dir=self._folder) as archive:
            await asyncio.to_thread(image_archives.write_archive, image, without, archive)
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
