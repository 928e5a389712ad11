"""Watches the disk of the Docker engine, from a container, since the engine may be on another machine."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

from cogpit.launch import docker
from cogpit.launch.containers import created
from cogpit.launch.logs import CappedLog
from cogpit.launch.processes import running, seat_environment
from cogpit.listener import NOBODY

# The statuses with which the watch ends.
HAS_GROWN, IS_NEARLY_FULL = 3, 4
LEAST_FREE_BYTES = 500 * 10**6
_PROGRAM = f"""
import shutil, sys, time
least = shutil.disk_usage("/").free - int(sys.argv[1])
while (free := shutil.disk_usage("/").free) > max(least, {LEAST_FREE_BYTES}):
    time.sleep(0.1)
sys.exit({HAS_GROWN} if free <= least else {IS_NEARLY_FULL})
"""


@contextlib.asynccontextmanager
async def watching_disk(most_bytes: int) -> AsyncIterator[asyncio.Future[int]]:
    """Gives its status to come, which it has once so many more bytes are in use."""
    image = await asyncio.to_thread(docker.relay_image, NOBODY)
    with (
        created(image, ["--entrypoint=python", image, "-I", "-c", _PROGRAM, str(most_bytes)]) as name,
        running(
            ["docker", "start", "--attach", name], seat_environment(), CappedLog(Path(os.devnull))
        ) as status,
    ):
        yield status
