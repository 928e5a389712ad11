"""Runs one `docker build`, within its limits."""

import asyncio
import contextlib
import tempfile
from pathlib import Path

from cogpit.competition.submissions import Unfit
from cogpit.launch import docker
from cogpit.launch.disk_watch import HAS_GROWN, IS_NEARLY_FULL, watching_disk
from cogpit.launch.logs import CappedLog
from cogpit.launch.processes import running, seat_environment
from cogpit.matches.connection import end_of_log

BUILD_SECONDS, BUILD_MEMORY, BUILD_GIGABYTES = 600, "4g", 12


class FilledTheDisk(Unfit):
    """So it seems. Another build may have run at the same time."""


async def build(context: Path, tag: str, *options: str, watches_disk: bool = False) -> None:
    command = [
        "docker",
        "build",
        "--force-rm",
        f"--memory={BUILD_MEMORY}",
        f"--tag={tag}",
        *options,
        str(context),
    ]
    async with contextlib.AsyncExitStack() as stack:
        log = Path(stack.enter_context(tempfile.TemporaryDirectory()), "build.log")
        disk: asyncio.Future[int] = asyncio.Future()
        if watches_disk:
            disk = await stack.enter_async_context(watching_disk(int(BUILD_GIGABYTES * 10**9)))
        with running(command, seat_environment(), CappedLog(log)) as status:
            ended, _ = await asyncio.wait(
                [status, disk], timeout=BUILD_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
        if disk in ended and disk.result() == HAS_GROWN:
            raise FilledTheDisk(
                f"its build filled over the limit of {BUILD_GIGABYTES:g} GB of disk", end_of_log(log)
            )
        if disk in ended:
            why = "is nearly full" if disk.result() == IS_NEARLY_FULL else "cannot be watched"
            raise docker.EngineError(f"a build was stopped, since the Docker engine's disk {why}")
        if not ended:
            raise Unfit(f"its build took over the limit of {BUILD_SECONDS:g} seconds", end_of_log(log))
        if status.result():
            docker.run("version")  # an engine that is down is no entrant's fault
            raise Unfit("its image did not build", end_of_log(log))
