"""Keeps a pool of worker processes, and carries calls to and from each over a socket."""

import asyncio
import contextlib
import itertools
import os
import pickle
import socket
import struct
import subprocess
import sys
from enum import Enum, auto
from pathlib import Path
from typing import Any, Self

from cogpit.engine.jobs import Roster
from cogpit_proto.grpc_settings import GRPC_VARIABLES
from cogpit_referee.errors import bugs_as_crashes
from cogpit_referee.log import log

_LENGTH = struct.Struct("!Q")

# With the caller's import path, a worker finds the same Cogpit, games and modules of players.
_PROGRAM = "import sys; sys.path[:] = sys.argv[3:]; from cogpit.engine.worker import main; main()"
_STANDARD_ERROR = 2
# A worker that takes longer than this to end the matches of a run is killed.
ENDING_SECONDS = 30


class LinkLost(Exception):
    """Raised when the process at the other end of a link, such as a worker, has died or cannot be reached."""


class _Frame(Enum):
    CALL = auto()
    # A call of a plain method, which is not answered.
    TELL = auto()
    CANCEL = auto()
    RESULT = auto()
    ERROR = auto()


class Link:
    """One end of a socket over which two processes call each other's methods. Cancellation crosses it too."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._numbers = itertools.count()
        self._awaited: dict[int, asyncio.Future[Any]] = {}
        self._serving: dict[int, asyncio.Task[None]] = {}

    @classmethod
    async def over(cls, end: socket.socket) -> Self:
        return cls(*await asyncio.open_unix_connection(sock=end))

    @property
    def lost(self) -> bool:
        return self._writer.is_closing()

    async def call(self, method: str, *arguments: object) -> Any:
        if self.lost:
            raise LinkLost
        number = next(self._numbers)
        self._awaited[number] = answer = asyncio.get_running_loop().create_future()
        try:
            self._send(_Frame.CALL, number, (method, arguments))
            return await answer
        except asyncio.CancelledError:
            self._send(_Frame.CANCEL, number)
            raise
        finally:
            del self._awaited[number]

    def tell(self, method: str, *arguments: object) -> None:
        self._send(_Frame.TELL, 0, (method, arguments))

    async def run(self, served: object) -> None:
        """Receives the other end's answers, and runs its calls on `served`, until that end closes."""
        try:
            with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
                while True:
                    (length,) = _LENGTH.unpack(await self._reader.readexactly(_LENGTH.size))
                    self._receive(served, *pickle.loads(await self._reader.readexactly(length)))
        finally:
            self._writer.close()
            for task in self._serving.values():
                task.cancel()
            for answer in self._awaited.values():
                if not answer.done():
                    answer.set_exception(LinkLost())

    def _receive(self, served: object, frame: _Frame, number: int, body: Any) -> None:
        if frame is _Frame.CALL:
            self._serving[number] = task = asyncio.create_task(self._serve(number, served, *body))
            task.add_done_callback(lambda _: self._serving.pop(number))
        elif frame is _Frame.TELL:
            method, arguments = body
            getattr(served, method)(*arguments)
        elif frame is _Frame.CANCEL:
            if number in self._serving:
                self._serving[number].cancel()
        elif (answer := self._awaited.get(number)) and not answer.done():
            (answer.set_result if frame is _Frame.RESULT else answer.set_exception)(body)

    async def _serve(self, number: int, served: object, method: str, arguments: tuple[object, ...]) -> None:
        try:
            with bugs_as_crashes():
                self._send(_Frame.RESULT, number, await getattr(served, method)(*arguments))
        except Exception as error:
            self._send(_Frame.ERROR, number, error)

    def _send(self, frame: _Frame, number: int, body: object = None) -> None:
        if not self.lost:
            data = pickle.dumps((frame, number, body))
            self._writer.write(_LENGTH.pack(len(data)) + data)


class _Process:
    """The engine's handle on one worker process."""

    def __init__(self, served: object) -> None:
        # For each call in progress, the share of the worker that it takes up, from 0 to 1.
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
                process_group=0,  # only the engine handles Ctrl-C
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
        """Calls a worker's method, which takes up `share` of it. A `Roster` is sent once, then named by number."""
        self.shares.append(share)
        try:
            link = await asyncio.shield(self._link)
            for argument in arguments:
                if isinstance(argument, Roster) and argument.number not in self._rosters_sent:
                    link.tell("add_roster", argument)
                    self._rosters_sent.add(argument.number)
            sent = (argument.number if isinstance(argument, Roster) else argument for argument in arguments)
            return await link.call(method, *sent)
        finally:
            self.shares.remove(share)

    async def end(self) -> None:
        self._child.kill()
        self._child.wait()
        os.close(self._lifeline)
        await asyncio.gather(self._listening, return_exceptions=True)


class Pool:
    """A set of worker processes. Each is started when it is first needed, and one that dies is replaced."""

    def __init__(self, served: object = None) -> None:
        """Makes an empty pool, whose workers will be able to call the methods of `served`."""
        self._served = served
        self._processes: list[_Process] = []

    @property
    def has_workers(self) -> bool:
        return bool(self._processes)

    async def aclose(self) -> None:
        """Kills the worker processes. The pool can still be used, and then starts new ones."""
        ending, self._processes = self._processes, []
        await asyncio.gather(*(process.end() for process in ending))

    async def end_matches_in(self, folder: Path) -> None:
        """Cancels the matches being played into that folder. A worker that is too slow to end them is killed."""
        await asyncio.gather(*(self._end_matches_on(process, folder) for process in self._processes))

    async def _end_matches_on(self, process: _Process, folder: Path) -> None:
        try:
            async with asyncio.timeout(ENDING_SECONDS):
                await process.call("end_matches_in", folder, share=0)
        except (LinkLost, TimeoutError):
            await self._remove(process)
        except asyncio.CancelledError:
            await self._remove(process)
            raise

    async def _remove(self, process: _Process) -> None:
        if process in self._processes:
            self._processes.remove(process)
            await process.end()

    def _choose(self, share: float, most: int) -> _Process:
        """Picks or starts a worker for a call. Shares below 1 fill one worker before the next, to save memory."""
        for process in self._processes if share < 1 else ():
            if sum(taken for taken in process.shares if taken < 1) < 1:
                return process
        if len(self._processes) < most and all(process.shares for process in self._processes):
            self._processes.append(_Process(self._served))
        return min(self._processes, key=lambda process: sum(process.shares))

    async def call(self, method: str, *arguments: object, most: int, share: float = 1) -> Any:
        """Calls a method of `Worker` in one of at most `most` processes. The call takes up `share` of that worker."""
        process = self._choose(share, most)
        try:
            return await process.call(method, *arguments, share=share)
        except LinkLost:
            await self._remove(process)
            raise LinkLost("its worker died") from None
