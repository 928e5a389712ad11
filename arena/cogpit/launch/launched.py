"""A player that we started, and so can say more about than its stream does."""

import asyncio

from cogpit.launch.logs import CappedLog
from cogpit_proto.v1.seat_pb2 import End
from cogpit_referee.seats.faults import Fault
from cogpit_referee.seats.remote import RemoteSeat
from cogpit_referee.seats.seat import Occupant


class Launched:
    """A running player: where it listens, its exit status to come, and its log."""

    # How long after its stream breaks the news of its exit may take.
    exit_grace = 0.5

    def __init__(self, address: str, status: asyncio.Future[int], log: CappedLog) -> None:
        self.address = address
        self.status = status
        self.log = log

    def gateway_url(self, port: int) -> str:
        return f"http://127.0.0.1:{port}"

    async def ending(self) -> tuple[Fault, str] | None:
        """How it ended, or None if it runs on."""
        if not self.status.done():
            return None
        status = self.status.result()
        return (
            Fault.EXITED,
            f"was killed by signal {-status}" if status < 0 else f"exited with status {status}",
        )


class LaunchedSeat(RemoteSeat):
    """Adds how the player ended to the seat's faults."""

    def __init__(self, occupant: Occupant, player: Launched, *, dismiss: bool = True) -> None:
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
        if player.log.was_cut:
            self.note_fault(Fault.LONG_LOG, "wrote over 1 MiB of log, which was cut there")
