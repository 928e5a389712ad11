"""The program of a worker process, which plays the matches that its league sends, or studies stored ones."""

import asyncio
import contextlib
import os
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import uvloop

from cogpit.league.batch_player import BatchPlayer, League, Timing
from cogpit.league.link import Link
from cogpit.league.open_files import allow_open_files
from cogpit.league.roster import Roster
from cogpit.league.schedule import Job
from cogpit.matches.seat_kinds import PYTHON
from cogpit_referee.gateway.courier import Call, Delivery


class _LinkedLeague(League):
    def __init__(self, link: Link) -> None:
        self._link = link

    async def deliver(self, match: str, call: Call) -> Delivery:
        delivery: Delivery = await self._link.call("deliver", match, call)
        return delivery

    async def played(self, job: Job) -> bool:
        return bool(await self._link.call("played", job))

    def fell_back(self, job: Job, slot: int) -> None:
        self._link.tell("fell_back", job, slot)

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        self._link.tell("warn", message, excerpt)


class Worker:
    """What the league can call."""

    def __init__(self, link: Link) -> None:
        self._league = _LinkedLeague(link)
        self._core = asyncio.Lock()

    async def begin(self, roster: Roster, folder: Path) -> None:
        self._roster = roster
        self._player = BatchPlayer(roster, folder, self._league)

    async def apply(
        self, function: Callable[..., object], tasks: Sequence[tuple[object, ...]]
    ) -> list[object]:
        return [function(*task) for task in tasks]

    async def why_not_copied(self, key: str) -> str:
        """Why that `python:` player cannot be made in this process, or ""."""
        try:
            PYTHON.code(self._roster.occupants[key]).player  # noqa: B018 - it is made on first use
        except Exception as error:
            return str(error) or type(error).__name__
        return ""

    async def play(self, batch: Sequence[Job]) -> Timing:
        """Matches that wait for others share the loop. Those that never wait, or may block it, take turns."""
        lineup = batch[0].lineup
        takes_turns = self._roster.is_quick(lineup) or self._roster.has_trusted(lineup)
        async with self._core if takes_turns else contextlib.nullcontext():
            return await self._player.play(batch)


def _exit_with_the_league(lifeline: int) -> None:
    """A worker must not outlive its league, or a resumed run would play its match a second time.

    This needs a thread, since a `python:` seat may never give the event loop back.
    """
    os.read(lifeline, 1)
    os._exit(1)


async def _work(end: socket.socket) -> None:
    link = await Link.over(end)
    await link.run(Worker(link))
    os._exit(1)  # the league has gone, and its matches in flight have nobody to report to


def main() -> None:
    """Its arguments are two open files: the socket to the league, and a pipe that closes when the league ends."""
    link, lifeline = map(int, sys.argv[1:3])
    for number in (link, lifeline):
        os.set_inheritable(number, False)
    threading.Thread(target=_exit_with_the_league, args=(lifeline,), daemon=True).start()
    allow_open_files()
    uvloop.run(_work(socket.socket(fileno=link)))
