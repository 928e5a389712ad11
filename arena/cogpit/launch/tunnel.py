"""Carries TCP connections both ways over one pair of pipes.

A seat's container has no network. This file runs as a program in a second container that shares
the seat's loopback, and the referee runs the other end on that container's standard input and
output. So it may import only the standard library.
"""

import asyncio
import contextlib
import itertools
import struct
import sys

# Both ports are on the seat container's own loopback.
PLAYER_PORT = 50051
GATEWAY_PORT = 50052
MAX_CONNECTIONS = 64

_HEADER = struct.Struct("!QBI")  # connection, frame type, length
_OPEN, _DATA, _CLOSE = range(3)


class Tunnel:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, inside: bool) -> None:
        # The port on this end's loopback to which connections from the other end go. With None they are closed.
        self.destination: int | None = PLAYER_PORT if inside else None
        self._reader = reader
        self._writer = writer
        self._numbers = itertools.count(inside, 2)
        self._ends: dict[int, asyncio.StreamWriter] = {}
        self._pumps: set[asyncio.Task[None]] = set()

    @property
    def closed(self) -> bool:
        return self._writer.is_closing()

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Carries a new local connection to the other end. It is closed instead if the tunnel is full or closed."""
        if len(self._ends) >= MAX_CONNECTIONS or self.closed:
            writer.close()
            return
        number = next(self._numbers)
        self._send(number, _OPEN)
        self._join(number, reader, writer)

    async def run(self) -> None:
        """Passes on the connections and data that come from the other end, until that end closes."""
        try:
            with contextlib.suppress(asyncio.IncompleteReadError):
                while True:
                    number, frame, length = _HEADER.unpack(await self._reader.readexactly(_HEADER.size))
                    await self._receive(number, frame, await self._reader.readexactly(length))
        finally:
            self._writer.close()
            for pump in self._pumps:
                pump.cancel()

    async def _receive(self, number: int, frame: int, data: bytes) -> None:
        if frame == _OPEN:
            with contextlib.suppress(OSError):
                if self.destination:
                    self._join(number, *await asyncio.open_connection("127.0.0.1", self.destination))
                    return
            self._send(number, _CLOSE)
        elif (end := self._ends.get(number)) and not end.is_closing():
            if frame == _CLOSE:
                end.close()
                return
            end.write(data)
            with contextlib.suppress(OSError):
                await end.drain()

    def _join(self, number: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._ends[number] = writer
        pump = asyncio.create_task(self._pump(number, reader))
        self._pumps.add(pump)
        pump.add_done_callback(self._pumps.discard)

    async def _pump(self, number: int, reader: asyncio.StreamReader) -> None:
        try:
            with contextlib.suppress(OSError):
                while data := await reader.read(65536):
                    self._send(number, _DATA, data)
                    await self._writer.drain()
        finally:
            self._ends.pop(number).close()
            self._send(number, _CLOSE)

    def _send(self, number: int, frame: int, data: bytes = b"") -> None:
        if not self.closed:
            self._writer.write(_HEADER.pack(number, frame, len(data)) + data)


async def _inside() -> None:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    pipe = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), sys.stdout
    )
    tunnel = Tunnel(reader, asyncio.StreamWriter(*pipe, None, loop), inside=True)
    with contextlib.suppress(OSError):  # a player that has taken this port only loses its own gateway
        await asyncio.start_server(tunnel.accept, "127.0.0.1", GATEWAY_PORT)
    await tunnel.run()


if __name__ == "__main__":
    asyncio.run(_inside())
