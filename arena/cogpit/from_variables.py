"""Plays the match that environment variables describe: for `make play`, and with `--compose` for `compose.yaml`."""

import asyncio
import os
import signal
import sys
from pathlib import Path

from cogpit.cli.commands import Variables
from cogpit.cli.exits import run
from cogpit.cli.play import SEATS, play_arguments
from cogpit_proto import DEFAULT_PORT
from cogpit_referee.seats.dialling import dismiss

DISMISSAL_SECONDS = 8


def _become_owner_of(folder: Path) -> None:
    """Switches this process to the user and group that own the folder, if it runs as root and the folder exists."""
    if os.getuid() == 0 and folder.is_dir():
        owner = folder.stat()
        os.setgroups([])
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)


async def _dismiss(addresses: list[str]) -> None:
    await asyncio.gather(*(dismiss(address, DISMISSAL_SECONDS) for address in addresses))


def _play_under_compose() -> int:
    addresses = [f"seat{slot}:{DEFAULT_PORT}" for slot in SEATS]
    try:
        _become_owner_of(Path("matches"))
        return run(play_arguments, Variables(containers=addresses))
    finally:
        # `up` returns only when every container has exited, so the seats are dismissed however this ends.
        # With --exit-code-from, Compose answers the first exit by stopping the referee too.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        asyncio.run(_dismiss(addresses))


def main() -> int:
    return _play_under_compose() if "--compose" in sys.argv else run(play_arguments, Variables())


if __name__ == "__main__":
    sys.exit(main())
