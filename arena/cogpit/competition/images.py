"""Builds the images in which submissions run."""

import asyncio
import hashlib
import tempfile
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from cogpit.competition.dockerfiles import sealed
from cogpit.competition.submissions import BOT, DOCKERFILE, Submission, Unfit, write_out
from cogpit.launch import docker
from cogpit.launch.containers import PROXY_VARIABLES
from cogpit.launch.logs import CappedLog
from cogpit.launch.processes import running, seat_environment
from cogpit.matches.connection import end_of_log

BUILD_SECONDS, BUILD_MEMORY, MOST_GIGABYTES = 600, "4g", 4
COGPIT_IMAGE, REPOSITORY = "cogpit", "cogpit-entry"
HOW_TO_REMOVE = f"docker image rm $(docker images --format '{{{{.Repository}}}}:{{{{.Tag}}}}' {REPOSITORY})"

_NO_NETWORK = "A build has no network, so an entry must bring all that it installs."
# It has no RUN, so nothing of the bot's is run until it is sealed in a seat.
# The COPY is last, so that all bots share the steps before it, each of which can take seconds.
_FOR_A_BOT = f"""\
FROM {COGPIT_IMAGE}
WORKDIR /bot
CMD ["python", "{BOT}"]
COPY bot /bot
"""


def tag_of(submission: Submission) -> str:
    """How its image's tag begins. That comes from the files, so an image is built once."""
    hashes = [
        (str(path), hashlib.sha256(data).hexdigest()) for path, data in sorted(submission.files.items())
    ]
    return f"{REPOSITORY}:{hashlib.sha256(ascii(hashes).encode()).hexdigest()[:24]}"


async def image_of(submission: Submission, base_images: Collection[str], *, network: bool = False) -> str:
    """Gives its tag. That ends with what it was built on, so an entry is built again on a new image `cogpit`."""
    is_a_bot = submission.main == BOT
    dockerfile = _FOR_A_BOT if is_a_bot else sealed(submission.files[PurePosixPath(DOCKERFILE)], base_images)
    base = await asyncio.to_thread(docker.content_of, COGPIT_IMAGE)
    tag = f"{tag_of(submission)}-{base[:8]}" + ("-networked" if network and not is_a_bot else "")
    if not await asyncio.to_thread(docker.has_image, tag):
        # An entrant's build must not learn the password of the organiser's proxy.
        options = [f"--build-arg={name}=" for name in PROXY_VARIABLES]
        if not is_a_bot:  # a step in the cache may have been run with a network
            options += ["--no-cache", f"--network={'default' if network else 'none'}"]
        with tempfile.TemporaryDirectory() as folder:
            context = Path(folder)
            write_out(submission.files, context / "bot" if is_a_bot else context)
            (context / DOCKERFILE).write_text(dockerfile, encoding="utf-8")
            try:
                await build(context, tag, *options)
            except Unfit as unfit:
                unfit.details += [] if network or is_a_bot else [_NO_NETWORK]
                raise
    if int(docker.run("image", "inspect", "--format={{.Size}}", tag)) > MOST_GIGABYTES * 10**9:
        docker.run("image", "rm", tag)
        raise Unfit(f"its image is over the limit of {MOST_GIGABYTES:g} GB", [])
    return tag


async def build(context: Path, tag: str, *options: str) -> None:
    command = [
        "docker",
        "build",
        "--force-rm",
        f"--memory={BUILD_MEMORY}",
        f"--tag={tag}",
        *options,
        str(context),
    ]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "build.log")
        with running(command, seat_environment(), CappedLog(log)) as status:
            await asyncio.wait([status], timeout=BUILD_SECONDS)
            in_time = status.done()
        if not in_time:
            raise Unfit(f"its build took over the limit of {BUILD_SECONDS:g} seconds", end_of_log(log))
        if status.result():
            docker.run("version")  # an engine that is down is no entrant's fault
            raise Unfit("its image did not build", end_of_log(log))
