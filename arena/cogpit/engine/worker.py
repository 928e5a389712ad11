"""The program of a worker process, which plays the matches that its engine sends, or studies stored ones."""

import asyncio
import contextlib
import os
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import uvloop

from cogpit.engine.jobs import Job, Roster
from cogpit.engine.rpc import Link
from cogpit.engine.runner import BatchRunner, Host, Timing
from cogpit.machine import allow_open_files
from cogpit.matches.seat_kinds import PYTHON
from cogpit.store import Scheduled
from cogpit_referee.models import Call, Delivery


class _LinkedHost(Host):
    """The engine that plays for the store in that folder."""

    def __init__(self, link: Link, folder: Path) -> None:
        self._ask = partial(link.call, "ask_host", folder)
        self._tell = partial(link.tell, "tell_host", folder)

    async def deliver(self, call: Call, on_send: Callable[[], None] | None = None) -> Delivery:
        delivery: Delivery = await self._ask("deliver", call)
        return delivery

    async def played(self, match: str) -> bool:
        return bool(await self._ask("played", match))

    def fell_back(self, match: str, slot: int) -> None:
        self._tell("fell_back", match, slot)

    def accepted(self, match: str, slot: int) -> None:
        self._tell("accepted", match, slot)

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        self._tell("warn", message, excerpt)


class Worker:
    """What the engine can call."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._rosters: dict[int, Roster] = {}
        self._runners: dict[Path, BatchRunner] = {}
        self._core = asyncio.Lock()

    def enter(self, roster: Roster) -> None:
        self._rosters[roster.number] = roster

    async def apply(
        self, function: Callable[..., object], tasks: Sequence[tuple[object, ...]]
    ) -> list[object]:
        return [function(*task) for task in tasks]

    async def why_not_copied(self, roster: int, key: str) -> str:
        """Why that `python:` player cannot be made in this process, or ""."""
        try:
            PYTHON.code(self._rosters[roster].occupants[key]).player  # noqa: B018 - it is made on first use
        except Exception as error:
            return str(error) or type(error).__name__
        return ""

    async def play(self, roster: int, matches: Sequence[Scheduled], folder: Path) -> Timing:
        """Matches that wait for others share the loop. Those that never wait, or may block it, take turns."""
        batch = [Job(self._rosters[roster], *each) for each in matches]
        runner = self._runners.setdefault(folder, BatchRunner(folder, _LinkedHost(self._link, folder)))
        takes_turns = batch[0].is_quick or batch[0].has_trusted
        async with self._core if takes_turns else contextlib.nullcontext():
            return await runner.play(batch)


def _exit_with_the_engine(lifeline: int) -> None:
    """A worker must not outlive its engine, or a resumed run would play its match a second time.

    This needs a thread, since a `python:` seat may never give the event loop back.
    """
    os.read(lifeline, 1)
    os._exit(1)


async def _work(end: socket.socket) -> None:
    link = await Link.over(end)
    await link.run(Worker(link))
    os._exit(1)  # the engine has gone, and its matches in flight have nobody to report to


def main() -> None:
    """Its arguments are two open files: the socket to the engine, and a pipe that closes when the engine ends."""
    link, lifeline = map(int, sys.argv[1:3])
    for number in (link, lifeline):
        os.set_inheritable(number, False)
    threading.Thread(target=_exit_with_the_engine, args=(lifeline,), daemon=True).start()
    allow_open_files()
    uvloop.run(_work(socket.socket(fileno=link)))
