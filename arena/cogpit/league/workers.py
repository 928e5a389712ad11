"""Worker processes on this machine.

They are not `multiprocessing`'s, which would run the caller's script again in each of them.
"""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

from cogpit.league.link import Link, LinkLost
from cogpit.league.roster import Roster
from cogpit_proto.grpc_settings import GRPC_VARIABLES

# With the caller's import path, a worker finds the same Cogpit, games and modules of players.
_PROGRAM = "import sys; sys.path[:] = sys.argv[3:]; from cogpit.league.worker import main; main()"
_STANDARD_ERROR = 2


class _Process:
    """The league's end of one worker."""

    def __init__(self, *opening: object) -> None:
        self.load = 0
        ours, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        files = (theirs.fileno(), lifeline)
        try:
            self._child = subprocess.Popen(
                [sys.executable, "-u", "-c", _PROGRAM, *map(str, files), *map(str, sys.path)],
                env=GRPC_VARIABLES | os.environ,
                pass_fds=files,
                stdin=subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,
                process_group=0,  # Ctrl-C is the league's to answer
            )
        finally:
            theirs.close()
            os.close(lifeline)
        self._link: asyncio.Future[Link] = asyncio.get_running_loop().create_future()
        self._listening = asyncio.create_task(self._listen(ours))
        self._opening = asyncio.create_task(self._call("begin", *opening))

    async def _listen(self, end: socket.socket) -> None:
        link = await Link.over(end)
        self._link.set_result(link)
        await link.run(None)

    async def _call(self, method: str, *arguments: object) -> Any:
        link = await asyncio.shield(self._link)
        return await link.call(method, *arguments)

    async def call(self, method: str, *arguments: object) -> Any:
        self.load += 1
        try:
            await asyncio.shield(self._opening)
            return await self._call(method, *arguments)
        finally:
            self.load -= 1

    async def end(self) -> None:
        self._child.kill()
        self._child.wait()
        os.close(self._lifeline)
        await asyncio.gather(self._listening, self._opening, return_exceptions=True)


class Workers(contextlib.AbstractAsyncContextManager["Workers"]):
    """Each is started when it is first needed, and one that dies is replaced."""

    def __init__(self, count: int, roster: Roster, folder: Path, max_spend: float | None) -> None:
        self.count = count
        self._opening = (roster, folder.resolve(), max_spend)
        self._processes: list[_Process] = []

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(process.end() for process in self._processes))

    async def call(self, method: str, *arguments: object) -> Any:
        """A method of `Worker`, on the least busy of them."""
        if len(self._processes) < self.count and all(process.load for process in self._processes):
            self._processes.append(_Process(*self._opening))
        process = min(self._processes, key=lambda process: process.load)
        try:
            return await process.call(method, *arguments)
        except LinkLost:
            if process in self._processes:
                self._processes.remove(process)
                await process.end()
            raise LinkLost("its worker died") from None
