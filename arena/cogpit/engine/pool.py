"""Worker processes on this machine.

They are not `multiprocessing`'s, which would run the caller's script again in each of them.
"""

import asyncio
import os
import socket
import subprocess
import sys
from typing import Any

from cogpit.engine.jobs import Roster
from cogpit.engine.rpc import Link, LinkLost
from cogpit_proto.grpc_settings import GRPC_VARIABLES
from cogpit_referee.log import log

# With the caller's import path, a worker finds the same Cogpit, games and modules of players.
_PROGRAM = "import sys; sys.path[:] = sys.argv[3:]; from cogpit.engine.worker import main; main()"
_STANDARD_ERROR = 2


class _Process:
    """The engine's end of one worker."""

    def __init__(self, served: object) -> None:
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
                process_group=0,  # Ctrl-C is the engine's to answer
            )
        finally:
            theirs.close()
            os.close(lifeline)
        self._link: asyncio.Future[Link] = asyncio.get_running_loop().create_future()
        self._listening = asyncio.create_task(self._listen(ours, served))
        self._rosters_sent: set[int] = set()
        log("worker_started", pid=self._child.pid)

    async def _listen(self, end: socket.socket, served: object) -> None:
        link = await Link.over(end)
        self._link.set_result(link)
        await link.run(served)

    async def call(self, method: str, *arguments: object, share: float) -> Any:
        """A roster among the arguments is sent once, and then by its number, since it may hold a player's code."""
        self.shares.append(share)
        try:
            link = await asyncio.shield(self._link)
            for roster in [each for each in arguments if isinstance(each, Roster)]:
                if roster.number not in self._rosters_sent:
                    link.tell("enter", roster)
                    self._rosters_sent.add(roster.number)
            return await link.call(
                method, *(each.number if isinstance(each, Roster) else each for each in arguments)
            )
        finally:
            self.shares.remove(share)

    async def end(self) -> None:
        self._child.kill()
        self._child.wait()
        os.close(self._lifeline)
        await asyncio.gather(self._listening, return_exceptions=True)


class Pool:
    """Each worker is started when it is first needed, and one that dies is replaced."""

    def __init__(self, served: object = None) -> None:
        """The workers can call the methods of `served`."""
        self._served = served
        self._processes: list[_Process] = []

    @property
    def has_workers(self) -> bool:
        return bool(self._processes)

    async def aclose(self) -> None:
        """Ends the workers. A later call starts new ones."""
        ending, self._processes = self._processes, []
        await asyncio.gather(*(process.end() for process in ending))

    def _choose(self, share: float, most: int) -> _Process:
        """Small shares fill one worker before the next, since a process takes more memory than all its matches."""
        for process in self._processes if share < 1 else ():
            if sum(each for each in process.shares if each < 1) < 1:
                return process
        if len(self._processes) < most and all(process.shares for process in self._processes):
            self._processes.append(_Process(self._served))
        return min(self._processes, key=lambda process: sum(process.shares))

    async def call(self, method: str, *arguments: object, most: int, share: float = 1) -> Any:
        """A method of `Worker`, which takes that share of one. The pool may grow to `most` workers for it."""
        process = self._choose(share, most)
        try:
            return await process.call(method, *arguments, share=share)
        except LinkLost:
            if process in self._processes:
                self._processes.remove(process)
                await process.end()
            raise LinkLost("its worker died") from None
