"""Calls between the engine and one of its workers, both ways, over one socket."""

import asyncio
import contextlib
import itertools
import pickle
import socket
import struct
from enum import Enum, auto
from typing import Any, Self

from cogpit_referee.errors import bugs_as_crashes

_LENGTH = struct.Struct("!Q")


class LinkLost(Exception):
    """The other process has gone."""


class _Frame(Enum):
    CALL = auto()
    # A call of a plain method, which is not answered.
    TELL = auto()
    CANCEL = auto()
    RESULT = auto()
    ERROR = auto()


class Link:
    """Each end calls the async methods of the other's `served` object. To cancel a call cancels it there."""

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
        """Until the other end goes."""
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
