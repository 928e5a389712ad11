"""A player that stays up while streams come and go, so that it can be tried outside a match."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.hosting import launch
from cogpit.launch.launched import Launched, LaunchedSeat
from cogpit_referee.game import Game
from cogpit_referee.match import start_message
from cogpit_referee.seats.remote import RemoteSeat
from cogpit_referee.seats.seat import Occupant


class Visitor(NamedTuple):
    occupant: Occupant
    # None for a player that someone else has started.
    launched: Launched | None

    def seat(self) -> RemoteSeat:
        """One more stream to it."""
        if self.launched:
            return LaunchedSeat(self.occupant, self.launched, dismiss=False)
        return RemoteSeat(self.occupant, self.occupant.value)

    async def greet(self, game: Game[Any]) -> RemoteSeat:
        """Such a stream, once the player has answered its Start or has had the time to."""
        seat = self.seat()
        await seat.open(start_message(game, 0), None)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(seat.settled.wait(), game.settings.connect_timeout)
        return seat


@contextlib.asynccontextmanager
async def visit(occupant: Occupant, log: Path) -> AsyncIterator[Visitor]:
    async with contextlib.nullcontext() if occupant.kind == "grpc" else launch(occupant, log) as launched:
        yield Visitor(occupant, launched)
