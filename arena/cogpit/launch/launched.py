"""Defines a player that Cogpit has started, the seats that it gives, and its log, whose size is capped."""

import asyncio
import contextlib
import io
import os
import select
import threading
import time
from abc import ABC, abstractmethod
from pathlib import Path

from cogpit_player.subprocesses import how_it_ended
from cogpit_proto.v1.seat_pb2 import End
from cogpit_referee.seats.faults import Fault
from cogpit_referee.seats.remote import RemoteSeat
from cogpit_referee.seats.seat import Occupant, Seat

LOG_CAP = 1024 * 1024

# How a player ended: the kind of fault, and its description.
Ending = tuple[Fault, str]


class CappedLog:
    def __init__(self, path: Path) -> None:
        self.path, self._room = path, LOG_CAP
        self._output: io.BufferedReader | None = None
        self._lock = threading.RLock()

    def move_to(self, path: Path) -> None:
        """Sends further output to a new log, for the player's next match. Earlier output stays in the old log."""
        with self._lock:
            while self._output and not self.was_cut and _is_ready(self._output, 0) and self._copy_a_chunk():
                pass
            self.path, self._room = path, LOG_CAP

    @property
    def was_cut(self) -> bool:
        return self._room <= 0

    def copy(self, output: io.BufferedReader) -> None:
        """Copies a player's output into the log until that output ends. Anything past the log's cap is discarded."""
        self._output = output
        with output:
            while self._output and _is_ready(output, None):
                with self._lock:
                    if _is_ready(output, 0) and not self._copy_a_chunk():
                        self._output = None
                if self.was_cut:
                    time.sleep(0.001)  # draining an endless log must not occupy the referee

    def _copy_a_chunk(self) -> bool:
        """Copies one chunk of the output into the log. Returns False if the output has ended."""
        assert self._output
        if chunk := os.read(self._output.fileno(), 65536):
            self.write(chunk)
        return bool(chunk)

    def write(self, chunk: bytes) -> None:
        with self._lock:
            room = self._room
            self._room -= len(chunk)
        if room <= 0:
            return
        # The referee reports a full disk, and the pipe must be drained even then.
        with contextlib.suppress(OSError), self.path.open("ab") as file:
            file.write(chunk[:room])
            if len(chunk) >= room:
                file.write(b"\n[the log is cut here, at 1 MiB]\n")


def _is_ready(output: io.BufferedReader, milliseconds: int | None) -> bool:
    """Returns whether the output can be read, after waiting up to that long. With None, it waits until it can."""
    poll = select.poll()
    poll.register(output, select.POLLIN)
    return bool(poll.poll(milliseconds))


class Launched(ABC):
    """A player's program that Cogpit has started or is ready to start, and that can be seated in matches."""

    @property
    @abstractmethod
    def can_play_on(self) -> bool: ...

    @abstractmethod
    def move_log_to(self, path: Path) -> None:
        """Sends the player's further output to that file, when the player goes on to another match."""

    @abstractmethod
    def seat(self, occupant: Occupant, *, dismiss: bool) -> Seat:
        """Returns a new seat for this player. With `dismiss`, closing the seat tells the player to exit."""

    async def ending(self) -> Ending | None:
        """Returns how the player's process or container ended, or None if it is still running."""
        return None


class Server(Launched):
    """A running gRPC player, with its address, a future for its exit status, and its log."""

    # The seconds to wait for the player's exit status after its stream breaks.
    exit_grace = 0.5

    def __init__(self, address: str, status: asyncio.Future[int], log: CappedLog) -> None:
        self.address = address
        self.status = status
        self.log = log

    def gateway_url(self, port: int) -> str:
        return f"http://127.0.0.1:{port}"

    @property
    def can_play_on(self) -> bool:
        return not self.status.done()

    def move_log_to(self, path: Path) -> None:
        self.log.move_to(path)

    def seat(self, occupant: Occupant, *, dismiss: bool) -> Seat:
        return _ServerSeat(occupant, self, dismiss=dismiss)

    async def ending(self) -> Ending | None:
        return (Fault.EXITED, how_it_ended(self.status.result())) if self.status.done() else None


class _ServerSeat(RemoteSeat):
    """The seat of a gRPC player that Cogpit started. If the player exits early, the seat records that as a fault."""

    def __init__(self, occupant: Occupant, player: Server, *, dismiss: bool) -> None:
        super().__init__(occupant, player.address, dismiss=dismiss)
        self._player = player
        # A player that has exited is not waited for.
        player.status.add_done_callback(self._stop_waiting)

    def _stop_waiting(self, _: object) -> None:
        self.settled.set()

    async def gateway_url(self, port: int) -> str:
        return self._player.gateway_url(port)

    async def close(self, end: End) -> None:
        player, lost = self._player, not self.connected
        player.status.remove_done_callback(self._stop_waiting)
        await super().close(end)
        if lost and end.reason != End.REASON_DISMISSED:
            await asyncio.wait([player.status], timeout=player.exit_grace)
            if ending := await player.ending():
                self.note_fault(*ending)
        note_a_long_log(self, player.log)


def note_a_long_log(seat: Seat, log: CappedLog) -> None:
    if log.was_cut:
        seat.note_fault(Fault.LONG_LOG, "wrote over 1 MiB of log, which was cut there")
