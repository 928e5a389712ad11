"""Builds the images in which submissions run."""

import asyncio
import hashlib
import os
import tempfile
from pathlib import Path

from cogpit.competition.submissions import BOT, DOCKERFILE, Submission, Unfit, write_out
from cogpit.launch import docker
from cogpit.launch.build_context import RECIPE, write_build_context
from cogpit.launch.containers import PROXY_VARIABLES
from cogpit.launch.logs import CappedLog
from cogpit.launch.processes import running, seat_environment
from cogpit.listener import Listener
from cogpit.matches.connection import end_of_log
from cogpit_referee.mistakes import Mistake

BUILD_SECONDS, BUILD_MEMORY, MOST_GIGABYTES = 600, "4g", 4
COGPIT_IMAGE, REPOSITORY = "cogpit", "cogpit-entry"
HOW_TO_REMOVE = f"docker image rm $(docker images --format '{{{{.Repository}}}}:{{{{.Tag}}}}' {REPOSITORY})"

# It has no RUN, so nothing of the bot's is run until it is sealed in a seat.
# The COPY is last, so that all bots share the steps before it, each of which can take seconds.
_FOR_A_BOT = f"""\
FROM {COGPIT_IMAGE}
WORKDIR /bot
CMD ["python", "{BOT}"]
COPY bot /bot
"""


def tag_of(submission: Submission) -> str:
    """It comes from the files. So an image is built once, and is the same player while they are unchanged."""
    hashes = [
        (str(path), hashlib.sha256(data).hexdigest()) for path, data in sorted(submission.files.items())
    ]
    return f"{REPOSITORY}:{hashlib.sha256(ascii(hashes).encode()).hexdigest()[:24]}"


async def image_of(submission: Submission) -> str:
    """Gives its tag."""
    tag = tag_of(submission)
    if not await asyncio.to_thread(docker.has_image, tag):
        with tempfile.TemporaryDirectory() as folder:
            context = Path(folder)
            if submission.main == BOT:
                (context / DOCKERFILE).write_text(_FOR_A_BOT, encoding="utf-8")
            write_out(submission.files, context / "bot" if submission.main == BOT else context)
            # An entrant's build must not learn the password of the organiser's proxy.
            await _build(context, tag, *(f"--build-arg={name}=" for name in PROXY_VARIABLES))
    if int(docker.run("image", "inspect", "--format={{.Size}}", tag)) > MOST_GIGABYTES * 10**9:
        docker.run("image", "rm", tag)
        raise Unfit(f"its image is over the limit of {MOST_GIGABYTES:g} GB", [])
    return tag


async def require_cogpit_image(listener: Listener) -> None:
    """If the engine has none, one is made from the Cogpit that is installed here."""
    if await asyncio.to_thread(docker.has_image, COGPIT_IMAGE):
        return
    listener.note(f"building the image {COGPIT_IMAGE}, which takes a few minutes")
    with tempfile.TemporaryDirectory() as folder:
        write_build_context(Path(folder))
        base = os.environ.get("BASE_IMAGE") or docker.BASE_IMAGE
        try:
            await _build(
                Path(folder), COGPIT_IMAGE, f"--file={folder}/{RECIPE}", f"--build-arg=BASE_IMAGE={base}"
            )
        except Unfit as error:
            raise Mistake(
                f"cannot make the image {COGPIT_IMAGE}: {error}: {' '.join(error.details[-3:])}"
            ) from None


async def _build(context: Path, tag: str, *options: str) -> None:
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
