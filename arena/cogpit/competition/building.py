"""Runs one `docker build`, within its limits."""

import asyncio
import tempfile
from pathlib import Path

from cogpit.competition.submissions import Unfit
from cogpit.launch import docker
from cogpit.launch.logs import CappedLog
from cogpit.launch.processes import running, seat_environment
from cogpit.matches.connection import end_of_log

BUILD_SECONDS, BUILD_MEMORY = 600, "4g"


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
