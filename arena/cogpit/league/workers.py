"""Worker processes on this machine.

They are not `multiprocessing`'s, which would run the caller's script again in each of them.
"""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
from typing import Any

from cogpit.league.batch_player import League
from cogpit.league.link import Link, LinkLost
from cogpit_proto.grpc_settings import GRPC_VARIABLES

# With the caller's import path, a worker finds the same Cogpit, games and modules of players.
_PROGRAM = "import sys; sys.path[:] = sys.argv[3:]; from cogpit.league.worker import main; main()"
_STANDARD_ERROR = 2


class _Process:
    """The league's end of one worker."""

    def __init__(self, league: League, *opening: object) -> None:
        # What each of its calls takes of it, from a small part to all.
        self.shares: list[float] = []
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
        self._listening = asyncio.create_task(self._listen(ours, league))
        self._opening = asyncio.create_task(self._call("begin", *opening) if opening else asyncio.sleep(0))

    async def _listen(self, end: socket.socket, league: League) -> None:
        link = await Link.over(end)
        self._link.set_result(link)
        await link.run(league)

    async def _call(self, method: str, *arguments: object) -> Any:
        link = await asyncio.shield(self._link)
        return await link.call(method, *arguments)

    async def call(self, method: str, *arguments: object, share: float) -> Any:
        self.shares.append(share)
        try:
            await asyncio.shield(self._opening)
            return await self._call(method, *arguments)
        finally:
            self.shares.remove(share)

    async def end(self) -> None:
        self._child.kill()
        self._child.wait()
        os.close(self._lifeline)
        await asyncio.gather(self._listening, self._opening, return_exceptions=True)


class Workers(contextlib.AbstractAsyncContextManager["Workers"]):
    """Each is started when it is first needed, and one that dies is replaced."""

    def __init__(self, count: int, league: League, *opening: object) -> None:
        """Those that are to play matches are given the arguments of `Worker.begin`."""
        self._count = count
        self._league = league
        self._opening = opening
        self._processes: list[_Process] = []

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(process.end() for process in self._processes))

    def _choose(self, share: float) -> _Process:
        """Small shares fill one worker before the next, since a process takes more memory than all its matches."""
        for process in self._processes if share < 1 else ():
            if sum(each for each in process.shares if each < 1) < 1:
                return process
        if len(self._processes) < self._count and all(process.shares for process in self._processes):
            self._processes.append(_Process(self._league, *self._opening))
        return min(self._processes, key=lambda process: sum(process.shares))

    async def call(self, method: str, *arguments: object, share: float = 1) -> Any:
        """A method of `Worker`, which takes that share of one."""
        process = self._choose(share)
        try:
            return await process.call(method, *arguments, share=share)
        except LinkLost:
            if process in self._processes:
                self._processes.remove(process)
                await process.end()
            raise LinkLost("its worker died") from None
