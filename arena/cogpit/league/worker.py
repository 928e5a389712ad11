"""The program of a worker process, which plays the matches that its league sends."""

import asyncio
import os
import socket
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import uvloop

from cogpit.league.jobs import play_batch
from cogpit.league.link import Link
from cogpit.league.roster import Roster
from cogpit.league.schedule import Job
from cogpit.matches.seat_kinds import PYTHON


class Worker:
    """What the league can call."""

    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()

    async def begin(self, roster: Roster, folder: Path, max_spend: float | None) -> None:
        self._roster, self._folder, self._max_spend = roster, folder, max_spend

    async def why_not_copied(self, key: str) -> str:
        """Why that `python:` player cannot be made in this process, or ""."""
        try:
            PYTHON.code(self._roster.occupants[key]).player  # noqa: B018 - it is made on first use
        except Exception as error:
            return str(error) or type(error).__name__
        return ""

    async def play(self, batch: Sequence[Job]) -> None:
        async with self._one_at_a_time:
            await play_batch(self._roster, batch, self._folder, self._max_spend)


def _exit_with_the_league(lifeline: int) -> None:
    """A worker must not outlive its league, or a resumed run would play its match a second time.

    This needs a thread, since a `python:` seat may never give the event loop back.
    """
    os.read(lifeline, 1)
    os._exit(1)


async def _work(end: socket.socket) -> None:
    await (await Link.over(end)).run(Worker())


def main() -> None:
    """Its arguments are two open files: the socket to the league, and a pipe that closes when the league ends."""
    link, lifeline = map(int, sys.argv[1:3])
    for number in (link, lifeline):
        os.set_inheritable(number, False)
    threading.Thread(target=_exit_with_the_league, args=(lifeline,), daemon=True).start()
    uvloop.run(_work(socket.socket(fileno=link)))
