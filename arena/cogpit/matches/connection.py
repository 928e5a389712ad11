"""A player that stays up while streams come and go, so that it can be tried outside a match."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Collection
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.launch.launched import Launched
from cogpit.listener import Listener
from cogpit.matches.seat_kinds import kind_of
from cogpit.matches.simulate import advance
from cogpit_proto.v1.seat_pb2 import End
from cogpit_referee.game import AskKind, Game
from cogpit_referee.gateway.gateway import Gateway
from cogpit_referee.match import start_message
from cogpit_referee.seats.seat import Occupant, Question, Reply, Seat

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
            return self.launched.seat(self.occupant, dismiss=False)
        return kind_of(self.occupant).seat(self.occupant, None, self.log)

    async def greet(self, game: Game[Any], gateway: Gateway | None = None, slot: int = 0) -> Seat:
        """Such a stream, once the player has answered its Start or has had the time to."""
        seat, start = self.seat(), start_message(game, slot, self.occupant.rules)
        if account := gateway and gateway.open_account(
            slot, self.occupant.model_id, self.occupant.in_slot(slot)
        ):
            start.model.CopyFrom(account.access())
        try:
            await seat.open(start, gateway.port if gateway else None)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(seat.settled.wait(), game.settings.connect_timeout)
        except BaseException:
            await seat.close(End(reason=End.REASON_DISMISSED))
            raise
        return seat


async def put_question(
    seat: Seat, game: Game[Any], kind: AskKind, slot: int, seconds: float
) -> asyncio.Future[Reply]:
    """Outside a match, and with no gateway. If its program is still starting, that is waited for."""
    view = game.view(slot)
    reply = seat.ask(
        Question(kind, view, seconds, game.prompt_text(view) if kind.prompted and seat.wants_prompt else "")
    )
    if seat.is_starting:
        await seat.wait_for_start(reply, game.settings.connect_timeout)
    return reply


def first_ask(game: Game[Any]) -> tuple[AskKind, int]:
    """Takes a new game to the first ask that a player without a model gets. Gives its kind, and a slot that is due."""
    kind = advance(game) or game.kinds[-1]
    return kind, next(iter(game.due(kind)), 0)


@contextlib.asynccontextmanager
async def connect(
    occupant: Occupant, log: Path, listener: Listener, withheld: Collection[str]
) -> AsyncIterator[Connection]:
    async with kind_of(occupant).launch(occupant, log, listener, withheld) as launched:
        yield Connection(occupant, launched, log)


def end_of_log(log: Path) -> list[str]:
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines() if log.exists() else []
    return [line[:200] for line in lines[-LOG_END_LINES:]]
