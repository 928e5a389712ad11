"""The image `cogpit`, which entries run in. It is kept in step with the Cogpit that is installed here."""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from cogpit.competition.images import COGPIT_IMAGE, build
from cogpit.competition.submissions import Unfit
from cogpit.launch import docker
from cogpit.launch.build_context import RECIPE, write_build_context
from cogpit.listener import Listener
from cogpit_referee.mistakes import Mistake

# It prints a digest of the code that a seat runs. It must work in any release's image.
_DIGEST = """
import hashlib, importlib.util, pathlib
digest = hashlib.sha256()
for name in ("cogpit_proto", "cogpit_baselines", "cogpit_player"):
    for path in sorted(pathlib.Path(importlib.util.find_spec(name).origin).parent.rglob("*.py")):
        digest.update(path.read_bytes())
print(digest.hexdigest())
"""
# The last steps of Cogpit's own Dockerfile, the newest first. Any other image of that name is the organiser's.
_OUR_LAST_STEPS = ("cogpit-player", "50051", "/work", "65534", "/bin/$game-player")


async def require_cogpit_image(listener: Listener) -> None:
    """One is built if the engine has none, or has that of another Cogpit. The organiser's own is left alone."""
    if await asyncio.to_thread(docker.has_image, COGPIT_IMAGE):
        if not await asyncio.to_thread(_is_outdated):
            return
        docker.run("tag", COGPIT_IMAGE, f"{COGPIT_IMAGE}:previous")
        listener.note(
            f"the image {COGPIT_IMAGE} has another Cogpit than this one. It is kept as {COGPIT_IMAGE}:previous"
        )
    listener.note(f"building the image {COGPIT_IMAGE}, which takes a few minutes")
    with tempfile.TemporaryDirectory() as folder:
        write_build_context(Path(folder))
        base = os.environ.get("BASE_IMAGE") or docker.BASE_IMAGE
        try:
            await build(
                Path(folder), COGPIT_IMAGE, f"--file={folder}/{RECIPE}", f"--build-arg=BASE_IMAGE={base}"
            )
        except Unfit as error:
            raise Mistake(
                f"cannot make the image {COGPIT_IMAGE}: {error}: {' '.join(error.details[-3:])}"
            ) from None


def _is_outdated() -> bool:
    steps = docker.run("history", "--no-trunc", "--format={{.CreatedBy}}", COGPIT_IMAGE).splitlines()
    if not all(words in step for words, step in zip(_OUR_LAST_STEPS, steps, strict=False)):
        return False
    there = docker.run("run", "--rm", "--network=none", COGPIT_IMAGE, "python", "-c", _DIGEST)
    return there != subprocess.check_output([sys.executable, "-P", "-c", _DIGEST], text=True).strip()
