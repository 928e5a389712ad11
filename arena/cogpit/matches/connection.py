"""A player that stays up while streams come and go, so that it can be tried outside a match."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Collection
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.launch.launched import Launched, LaunchedSeat
from cogpit.listener import Listener
from cogpit.matches.seat_kinds import kind_of
from cogpit_referee.game import Game
from cogpit_referee.gateway.gateway import Gateway
from cogpit_referee.match import start_message
from cogpit_referee.seats.seat import Occupant, Seat

LOG_END_LINES = 15


class Connection(NamedTuple):
    """A player that is up, to which any number of streams can be opened."""

    occupant: Occupant
    # None for a player that is not ours to start.
    launched: Launched | None
    log: Path

    def seat(self) -> Seat:
        """One more stream to it."""
        if self.launched:
            return LaunchedSeat(self.occupant, self.launched, dismiss=False)
        return kind_of(self.occupant).seat(self.occupant, None, self.log)

    async def greet(self, game: Game[Any], gateway: Gateway | None = None, slot: int = 0) -> Seat:
        """Such a stream, once the player has answered its Start or has had the time to."""
        seat, start = self.seat(), start_message(game, slot)
        if account := gateway and gateway.open_account(
            slot, self.occupant.model_id, self.occupant.in_slot(slot)
        ):
            start.model.CopyFrom(account.access())
        await seat.open(start, gateway.port if gateway else None)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(seat.settled.wait(), game.settings.connect_timeout)
        return seat


@contextlib.asynccontextmanager
async def connect(
    occupant: Occupant, log: Path, listener: Listener, withheld: Collection[str]
) -> AsyncIterator[Connection]:
    async with kind_of(occupant).launch(occupant, log, listener, withheld) as launched:
        yield Connection(occupant, launched, log)


def end_of_log(log: Path) -> list[str]:
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines() if log.exists() else []
    return [line[:200] for line in lines[-LOG_END_LINES:]]
