"""`make play`, and with `--compose` the referee of `compose.yaml`."""

import asyncio
import os
import signal
import sys
from pathlib import Path

from cogpit import cli
from cogpit.variables import SEATS, play_arguments
from cogpit_proto import DEFAULT_PORT
from cogpit_referee.seats.dialling import dismiss

DISMISSAL_SECONDS = 8


def _become_owner_of(folder: Path) -> None:
    """So that the files belong to the user who ran the match."""
    if os.getuid() == 0 and folder.is_dir():
        owner = folder.stat()
        os.setgroups([])
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)


async def _dismiss(addresses: list[str]) -> None:
    await asyncio.gather(*(dismiss(address, DISMISSAL_SECONDS) for address in addresses))


def _referee() -> int:
    addresses = [f"seat{slot}:{DEFAULT_PORT}" for slot in SEATS]
    try:
        _become_owner_of(Path("matches"))
        return cli.run(play_arguments, cli.Variables(containers=addresses))
    finally:
        # `up` returns only when every container has exited, so the seats go however this ends.
        # With --exit-code-from, Compose answers the first exit by stopping the referee too.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        asyncio.run(_dismiss(addresses))


if __name__ == "__main__":
    sys.exit(_referee() if "--compose" in sys.argv else cli.run(play_arguments, cli.Variables()))
