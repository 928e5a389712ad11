"""Runs `docker build` within limits on time, memory and disk, and builds the base images that entries start from."""

import asyncio
import contextlib
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from cogpit.competition.submissions import SubmissionRefused
from cogpit.launch import docker
from cogpit.launch.containers import HAS_GROWN, IS_NEARLY_FULL, watching_disk
from cogpit.launch.launched import CappedLog
from cogpit.launch.processes import running, seat_environment
from cogpit.listener import Listener
from cogpit.players.connection import end_of_log

BUILD_SECONDS, BUILD_MEMORY, BUILD_GIGABYTES = 600, "4g", 12
# BuildKit would ignore the limit on memory, keep a cache that outlives the image, and run an entrant's
# Dockerfile.rego on this machine. So every build uses the classic builder, whichever is the default.
_CLASSIC_BUILDER = {"DOCKER_BUILDKIT": "0", "BUILDX_BUILDER": ""}
_DEPRECATION = re.compile(
    "The legacy builder is deprecated|BuildKit is currently disabled|^ {12}environment-variable"
)
_NO_SUCH_IMAGE = re.compile("manifest unknown|no matching manifest|invalid reference|: not found")

# Each image's name is also the name of its stage in Cogpit's Dockerfile.
COGPIT_IMAGE, PLAYER_IMAGE = "cogpit", "cogpit-player"
NODE_REPOSITORY = "cogpit-node"
_WITH_NODE = """\
FROM {base}
USER root
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends nodejs && rm -rf /var/lib/apt/lists
"""
# This script prints a digest of the code that a seat runs. It must work in any release's image.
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
    ("cogpit-player", "50051", "/work", "65534", "/bin/$game-player"),
)

RECIPE = "deploy/Dockerfile"
# The wheel carries the files that the Dockerfile needs beside the source in this folder of its metadata.
_CARRIED = "extra_metadata"


class FilledTheDisk(SubmissionRefused):
    """The disk grew past the limit during a build. Another build that ran at the same time may be the cause."""


async def build(
    context: Path, tag: str, *options: str, bases: Collection[str] = (), watches_disk: bool = False
) -> None:
    """Pulls those of `bases` that are missing, and builds the image. Both count against the limits on time and disk.

    They are pulled first, since a build's own output cannot show who is at fault: the entrant writes much of it.
    """
    command = ["docker", "build", "--force-rm", f"--memory={BUILD_MEMORY}", f"--memory-swap={BUILD_MEMORY}"]
    deadline = time.monotonic() + BUILD_SECONDS
    async with contextlib.AsyncExitStack() as stack:
        log = Path(stack.enter_context(tempfile.TemporaryDirectory()), "build.log")
        disk: asyncio.Future[int] = asyncio.Future()
        if watches_disk:
            disk = await stack.enter_async_context(watching_disk(int(BUILD_GIGABYTES * 10**9)))
        for base in bases:
            if not await asyncio.to_thread(docker.has_image, base):
                status = await _run(["docker", "pull", "--quiet", "--", base], log, disk, deadline)
                if status != 0:
                    raise _failure_to_pull(base, _last_words(log))
        status = await _run([*command, f"--tag={tag}", *options, str(context)], log, disk, deadline)
        if status is None:
            raise SubmissionRefused(
                f"its build took longer than the limit of {BUILD_SECONDS:g} seconds", _last_words(log)
            )
        if status:
            docker.run("version")  # an engine that is down is no entrant's fault
            raise SubmissionRefused("its image did not build", _last_words(log))


async def _run(command: Sequence[str], log: Path, disk: asyncio.Future[int], deadline: float) -> int | None:
    """Runs one command of a build, and returns its status, or None at the deadline. It raises if the disk fills."""
    log.unlink(missing_ok=True)
    with running(command, seat_environment() | _CLASSIC_BUILDER, CappedLog(log)) as status:
        seconds = deadline - time.monotonic()
        ended, _ = await asyncio.wait([status, disk], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    if disk in ended and disk.result() == HAS_GROWN:
        raise FilledTheDisk(
            f"its build used more than the limit of {BUILD_GIGABYTES:g} GB of disk", _last_words(log)
        )
    if disk in ended:
        why = "is nearly full" if disk.result() == IS_NEARLY_FULL else "cannot be monitored"
        raise docker.EngineError(f"a build was stopped, since the Docker engine's disk {why}")
    return status.result() if ended else None


def _last_words(log: Path) -> list[str]:
    return [line for line in end_of_log(log) if line.strip() and not _DEPRECATION.search(line)]


def _failure_to_pull(image: str, said: Sequence[str]) -> Exception:
    """Returns a refusal if the registry says that there is no such image. Any other failure is nobody's fault."""
    if _NO_SUCH_IMAGE.search(words := " ".join(said)):
        return SubmissionRefused(f"the image {image} does not exist", list(said))
    return docker.EngineError(
        f"the image {image} cannot be pulled for now: {words[:300] or 'it took too long'}"
    )


class BaseImages:
    """Cogpit's base images, each built when an entry first needs it. Failing to build one is an EngineError."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._ready: set[str] = set()
        self._one_at_a_time = asyncio.Lock()
        # Locks for the builds of entries: one for each tag, and one for builds that are tried again.
        self.building: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.second_try = asyncio.Lock()

    async def require(self, name: str) -> str:
        """Builds that base image if it is missing, or is Cogpit's own and outdated. Returns `name`."""
        async with self._one_at_a_time:
            if name not in self._ready and await asyncio.to_thread(self._needs_building, name):
                await self._build_stage(name)
            self._ready.add(name)
        return name

    async def for_python(self) -> str:
        """Returns the base image for a Python bot: one that the organiser made, or else Cogpit's, built if needed."""
        for name in (PLAYER_IMAGE, COGPIT_IMAGE):
            if await asyncio.to_thread(_is_the_organisers, name):
                return name
        return await self.require(PLAYER_IMAGE)

    async def for_node(self) -> str:
        """Returns the base image for a JavaScript bot, built if needed. It is the Python bots' image plus Node.js."""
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
                f"the image {name} has a different version of Cogpit, so it will be built again. "
                f"The old image is kept as {name}:previous"
            )
        return is_outdated

    async def _build_stage(self, name: str) -> None:
        with self._building(name) as folder:
            write_build_context(folder)
            base = f"--build-arg=BASE_IMAGE={docker.base_image()}"
            await build(folder, name, f"--file={folder}/{RECIPE}", f"--target={name}", base)

    @contextlib.contextmanager
    def _building(self, name: str) -> Iterator[Path]:
        self._listener.note(f"building the image {name}, which can take a few minutes")
        with tempfile.TemporaryDirectory() as folder:
            try:
                yield Path(folder)
            except SubmissionRefused as error:  # this is no entrant's fault
                log_end = " ".join(error.details[-3:])
                raise docker.EngineError(f"cannot make the image {name}: {error}: {log_end}") from None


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


def write_build_context(folder: Path) -> None:
    for file in metadata.files("cogpit") or ():
        if file.parts[1:2] == (_CARRIED,):
            copy = folder.joinpath(*file.parts[2:])
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file.locate(), copy)
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))
    for package in map(Path, project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]):
        found = find_spec(package.name)
        assert found and found.origin
        shutil.copytree(
            Path(found.origin).parent, folder / package, ignore=shutil.ignore_patterns("__pycache__")
        )
