"""Builds the images in which submissions run."""

import asyncio
import contextlib
import hashlib
import re
import tempfile
import time
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cogpit.competition.building import COGPIT_IMAGE, PLAYER_IMAGE, BaseImages, FilledTheDisk, build
from cogpit.competition.dockerfiles import OUR_IMAGES, images_in, sealed
from cogpit.competition.requirements import download, requirements_of, target_of
from cogpit.competition.submissions import BOT, DOCKERFILE, JS_BOT, Submission, SubmissionRefused, write_out
from cogpit.launch import docker
from cogpit.launch.containers import PROXY_VARIABLES

MOST_GIGABYTES = 4
CLEANING_SECONDS = 30
REPOSITORY = "cogpit-entry"
HOW_TO_REMOVE = f"docker image rm $(docker images --format '{{{{.Repository}}}}:{{{{.Tag}}}}' {REPOSITORY})"

_NO_NETWORK = "A build has no network, so the entry must include everything that it installs."
_NOT_ROOT = (
    "Cogpit's images run as a user who cannot install anything. Put the line USER root before your RUN."
)
_COMMANDS = {BOT: f'["python", "{BOT}"]', JS_BOT: f'["cogpit-player", "--lines", "node", "{JS_BOT}"]'}
# The build runs none of the bot's code. That runs only in a seat's isolated container.
# The COPY is last, so that all bots share the steps before it, each of which can take seconds.
_FOR_A_BOT = """\
FROM {base}
WORKDIR /bot
CMD {command}
{installing}COPY bot /bot
"""
_INSTALLING = """\
USER root
COPY wheels /wheels
RUN find /wheels -name '*.whl' -exec python -m pip install --quiet --no-index --no-deps {} +
"""


class _Recipe(NamedTuple):
    dockerfile: str
    # The names of Cogpit's own images that it is built on.
    bases: Sequence[str]
    requirements: Sequence[str] = ()
    # The images that it may have to pull.
    others: Sequence[str] = ()


def tag_of(submission: Submission) -> str:
    """Returns the prefix of the Docker tag of a submission's image. It holds a hash of the submission's files."""
    hashes = [
        (str(path), hashlib.sha256(data).hexdigest()) for path, data in sorted(submission.files.items())
    ]
    return f"{REPOSITORY}:{hashlib.sha256(ascii(hashes).encode()).hexdigest()[:24]}"


def require_buildable(submission: Submission, base_images: Collection[str]) -> None:
    """Raises a Mistake if the submission's Dockerfile or requirements are refused. It builds nothing."""
    if submission.main == DOCKERFILE:
        sealed(submission.files[PurePosixPath(DOCKERFILE)], base_images)
    elif submission.main == BOT:
        requirements_of(submission)


async def image_of(
    submission: Submission, stock: BaseImages, base_images: Collection[str], *, network: bool = False
) -> str:
    """Builds the submission's image if needed, and returns its tag. A failed or oversized build is refused.

    The tag changes when Cogpit's base image does. `network` applies only to a submission with its own Dockerfile.
    """
    recipe = await _recipe_for(submission, stock, base_images)
    network = network and submission.main == DOCKERFILE
    contents = [await asyncio.to_thread(docker.content_of, base) for base in recipe.bases]
    suffix = "-networked" if network else ""
    tag = "-".join([tag_of(submission), *(content[:8] for content in contents)]) + suffix
    async with stock.building[tag]:
        try:
            if not await asyncio.to_thread(docker.has_image, tag):
                await _build_entry(submission, recipe, tag, network=network)
        except FilledTheDisk:
            # The builds that were stopped together are tried one by one, so that only the greedy one fails.
            async with stock.second_try:
                await _build_entry(submission, recipe, tag, network=network)
    if int(docker.run("image", "inspect", "--format={{.Size}}", tag)) > MOST_GIGABYTES * 10**9:
        docker.run("image", "rm", tag)
        raise _too_large()
    return tag


def remove_images(beginnings: Collection[str]) -> None:
    """Removes the entries' images whose tags start with one of `beginnings`, except any that is in use."""
    for tag in docker.run("images", "--format={{.Repository}}:{{.Tag}}", REPOSITORY).split():
        if tag.startswith(tuple(beginnings)):
            with contextlib.suppress(docker.EngineError):
                docker.run("image", "rm", tag)


async def _recipe_for(submission: Submission, stock: BaseImages, base_images: Collection[str]) -> _Recipe:
    if submission.main == DOCKERFILE:
        dockerfile = sealed(submission.files[PurePosixPath(DOCKERFILE)], base_images)
        named = images_in(dockerfile)
        bases = [
            await stock.require(name) for name in (COGPIT_IMAGE, PLAYER_IMAGE) if f"{name}:latest" in named
        ]
        return _Recipe(dockerfile, bases, others=[name for name in named if name not in OUR_IMAGES])
    wanted = requirements_of(submission) if submission.main == BOT else []
    base = await (stock.for_python() if submission.main == BOT else stock.for_node())
    installing = _INSTALLING if wanted else ""
    dockerfile = _FOR_A_BOT.format(base=base, command=_COMMANDS[submission.main], installing=installing)
    return _Recipe(dockerfile, [base], wanted)


async def _build_entry(submission: Submission, recipe: _Recipe, tag: str, *, network: bool) -> None:
    has_dockerfile = submission.main == DOCKERFILE
    # An entrant's build must not learn the password of the organiser's proxy.
    options = [
        f"--network={'default' if network else 'none'}",
        *(f"--build-arg={name}=" for name in PROXY_VARIABLES),
    ]
    if has_dockerfile:  # a step in the cache may have been run with a network
        options.append("--no-cache")
    with tempfile.TemporaryDirectory() as folder:
        context = Path(folder)
        write_out(submission.files, context if has_dockerfile else context / "bot")
        # No instruction can take a label off again, so the label finds all that this build leaves behind.
        label = f"cogpit.build.{tag.partition(':')[2]}"
        labelled = re.sub(r"(?m)^FROM .*$", rf"\g<0>\nLABEL {label}=1", recipe.dockerfile)
        (context / DOCKERFILE).write_text(labelled if has_dockerfile else recipe.dockerfile, encoding="utf-8")
        if recipe.requirements:
            (wheels := context / "wheels").mkdir()
            await download(recipe.requirements, await asyncio.to_thread(target_of, recipe.bases[0]), wheels)
            _require_room_for(wheels)
        try:
            await build(context, tag, *options, bases=recipe.others, watches_disk=has_dockerfile)
        except SubmissionRefused as unfit:
            if has_dockerfile:
                unfit.details += _advice_after(recipe.dockerfile, unfit.details, network=network)
            raise
        finally:
            if has_dockerfile:
                await asyncio.to_thread(_remove_unfinished_steps, label)


def _remove_unfinished_steps(label: str) -> None:
    """Removes the untagged images that a build left. It first waits for the build's container, which holds them."""
    for _ in range(CLEANING_SECONDS):
        with contextlib.suppress(docker.EngineError):  # the engine takes one prune at a time
            if not docker.run("ps", "--all", "--quiet", f"--filter=label={label}"):
                docker.run("image", "prune", "--force", f"--filter=label={label}")
                return
        time.sleep(1)


def _require_room_for(wheels: Path) -> None:
    """Raises SubmissionRefused if a wheel in that folder is damaged, or if together they are too big for an image."""
    total = 0
    for wheel in wheels.iterdir():
        try:
            with zipfile.ZipFile(wheel) as archive:
                total += sum(member.file_size for member in archive.infolist())
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            raise SubmissionRefused("a wheel that it needs is damaged", [wheel.name]) from None
    if total > MOST_GIGABYTES * 10**9:
        raise _too_large()


def _advice_after(dockerfile: str, log_end: Sequence[str], *, network: bool) -> list[str]:
    """Returns advice for an entrant whose own Dockerfile has failed to build."""
    is_denied = "permission denied" in "".join(log_end).lower()
    installs_as_nobody = re.search(
        r"(?ms)^FROM cogpit(?:(?!\nUSER |\nFROM ).)*\nRUN [^\n]*install", dockerfile
    )
    return [*([_NOT_ROOT] if is_denied or installs_as_nobody else []), *([] if network else [_NO_NETWORK])]


def _too_large() -> SubmissionRefused:
    return SubmissionRefused(f"its image is over the limit of {MOST_GIGABYTES:g} GB", [])
