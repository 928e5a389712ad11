"""A player that we started, and so can say more about than its stream does."""

import asyncio
from abc import ABC, abstractmethod
from pathlib import Path

from cogpit.launch.logs import CappedLog
from cogpit_player.subprocesses import how_it_ended
from cogpit_proto.v1.seat_pb2 import End
from cogpit_referee.seats.faults import Fault
from cogpit_referee.seats.remote import RemoteSeat
from cogpit_referee.seats.seat import Occupant, Seat

# The kind of fault, and what it was.
Ending = tuple[Fault, str]


class Launched(ABC):
    """A player that is ready to be given seats."""

    @property
    @abstractmethod
    def can_play_on(self) -> bool: ...

    @abstractmethod
    def move_log_to(self, path: Path) -> None:
        """For a player that goes on to another match."""

    @abstractmethod
    def seat(self, occupant: Occupant, *, dismiss: bool) -> Seat:
        """With `dismiss`, the player is told to exit when that seat closes."""

    async def ending(self) -> Ending | None:
        """How it ended, or None if it runs on."""
        return None


class Server(Launched):
    """A running gRPC player: where it listens, its exit status to come, and its log."""

    # How long after its stream breaks the news of its exit may take.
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
        return _ServersSeat(occupant, self, dismiss=dismiss)

    async def ending(self) -> Ending | None:
        return (Fault.EXITED, how_it_ended(self.status.result())) if self.status.done() else None


class _ServersSeat(RemoteSeat):
    """Adds how the player ended to the seat's faults."""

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
