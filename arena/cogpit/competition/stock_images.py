"""The images that entries are built on. They are kept in step with the Cogpit that is installed here."""

import asyncio
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cogpit.competition.building import build
from cogpit.competition.submissions import Unfit
from cogpit.launch import docker
from cogpit.launch.build_context import RECIPE, write_build_context
from cogpit.listener import Listener

# Each is also the name of its stage in Cogpit's Dockerfile.
COGPIT_IMAGE, PLAYER_IMAGE = "cogpit", "cogpit-player"
NODE_REPOSITORY = "cogpit-node"
_WITH_NODE = """\
FROM {base}
USER root
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends nodejs && rm -rf /var/lib/apt/lists
"""
# It prints a digest of the code that a seat runs. It must work in any release's image.
_DIGEST = """
import hashlib, importlib.util, pathlib
digest = hashlib.sha256()
for name in ("cogpit_proto", "cogpit_baselines", "cogpit_player"):
    for path in sorted(pathlib.Path(importlib.util.find_spec(name).origin).parent.rglob("*.py")):
        digest.update(path.read_bytes())
print(digest.hexdigest())
"""
# The last steps of Cogpit's own images, the newest first. Any other image of such a name is the organiser's.
_OUR_LAST_STEPS = (
    ("USER 65534", "pip install --quiet --no-deps --no-build-isolation /src"),
    ("cogpit-player", "50051", "/work", "65534", "/bin/$game-player"),  # in 0.1
)


class StockImages:
    """Each is made ready when an entry first needs it. A failure is an EngineError, since it is no entrant's fault."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._ready: set[str] = set()
        self._one_at_a_time = asyncio.Lock()
        # For the entries that are built on them: a lock for each tag, and one for builds that are tried again.
        self.building: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.second_try = asyncio.Lock()

    async def require(self, name: str) -> str:
        """It is built if the engine lacks it, or has that of another Cogpit. The organiser's own is left alone."""
        async with self._one_at_a_time:
            if name not in self._ready and await asyncio.to_thread(self._needs_building, name):
                await self._build_stage(name)
            self._ready.add(name)
        return name

    async def for_python(self) -> str:
        """An organiser's own image comes first, since it may hold a game's package."""
        for name in (PLAYER_IMAGE, COGPIT_IMAGE):
            if await asyncio.to_thread(_is_the_organisers, name):
                return name
        return await self.require(PLAYER_IMAGE)

    async def for_node(self) -> str:
        """That of a Python bot, with Debian's Node.js."""
        base = await self.for_python()
        async with self._one_at_a_time:
            tag = f"{NODE_REPOSITORY}:{docker.content_of(base)[:8]}"
            if not docker.has_image(tag):
                with self._building(tag) as folder:
                    (folder / "Dockerfile").write_text(_WITH_NODE.format(base=base), encoding="utf-8")
                    await build(folder, tag)
        return tag

    def _needs_building(self, name: str) -> bool:
        if not docker.has_image(name):
            return True
        if is_outdated := _is_outdated(name):
            docker.run("tag", name, f"{name}:previous")
            self._listener.note(
                f"the image {name} has another Cogpit than this one. It is kept as {name}:previous"
            )
        return is_outdated

    async def _build_stage(self, name: str) -> None:
        with self._building(name) as folder:
            write_build_context(folder)
            await build(
                folder,
                name,
                f"--file={folder}/{RECIPE}",
                f"--target={name}",
                f"--build-arg=BASE_IMAGE={docker.base_image()}",
            )

    @contextmanager
    def _building(self, name: str) -> Iterator[Path]:
        self._listener.note(f"building the image {name}, which can take a few minutes")
        with tempfile.TemporaryDirectory() as folder:
            try:
                yield Path(folder)
            except Unfit as error:
                raise docker.EngineError(
                    f"cannot make the image {name}: {error}: {' '.join(error.details[-3:])}"
                ) from None


def _is_the_organisers(name: str) -> bool:
    if not docker.has_image(name):
        return False
    steps = docker.run("history", "--no-trunc", "--format={{.CreatedBy}}", name).splitlines()
    # With the classic builder, Compose adds labels as further steps.
    steps = [step for step in steps if "LABEL com.docker.compose." not in step]
    return not any(
        all(words in step for words, step in zip(ours, steps, strict=False)) for ours in _OUR_LAST_STEPS
    )


def _is_outdated(name: str) -> bool:
    if _is_the_organisers(name):
        return False
    there = docker.run("run", "--rm", "--network=none", name, "python", "-c", _DIGEST)
    return there != subprocess.check_output([sys.executable, "-P", "-c", _DIGEST], text=True).strip()
