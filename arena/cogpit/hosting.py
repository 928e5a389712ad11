"""Sets a match up, plays it, and takes it down again."""

import contextlib
import shlex
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cogpit.launch.launched import Launched, LaunchedSeat
from cogpit.launch.processes import BUILT_IN, process
from cogpit_player.players import ScriptedPlayer
from cogpit_player.prompt_player import PromptPlayer
from cogpit_referee.formats import Results
from cogpit_referee.game import Game
from cogpit_referee.gateway.credentials import credentials_from_environment
from cogpit_referee.gateway.limits import MatchPurse, Purse
from cogpit_referee.match import Match, Past, Spectator
from cogpit_referee.records import Records, log_path
from cogpit_referee.seats.local import LocalSeat
from cogpit_referee.seats.remote import RemoteSeat
from cogpit_referee.seats.seat import Occupant, Seat

_LOOPBACK = ("127.", "localhost:", "[::1]:")


@dataclass(kw_only=True)
class Fixture:
    """All that is decided about a match before it is played."""

    game: Game[Any]
    occupants: Sequence[Occupant]
    out: Path
    # The kinds of occupant that play inside this process.
    in_process: Sequence[str] = ()
    # By slot, where a player that someone else has started is listening.
    addresses: Mapping[int, str] = field(default_factory=dict)
    # By slot, the seats that the caller has made itself.
    seats: Mapping[int, Seat] = field(default_factory=dict)
    purse: Purse = field(default_factory=MatchPurse)
    spectators: Sequence[Spectator] = ()
    rated: bool = False
    # False keeps every seat from a model, even where there is a key.
    offers_model: bool = True
    past: Past | None = None


async def host(fixture: Fixture) -> Results:
    game = fixture.game
    may_consult = any(occupant.kind not in ("scripted", "human") for occupant in fixture.occupants)
    credentials = credentials_from_environment() if may_consult and fixture.offers_model else None
    async with contextlib.AsyncExitStack() as stack:
        records = stack.enter_context(Records(fixture.out))
        seats = [await _seat(fixture, slot, log_path(fixture.out, slot), stack) for slot in game.slots]
        gateway = None
        if credentials:
            from cogpit_referee.gateway.server import Gateway

            afar = any(
                isinstance(seat, RemoteSeat) and not seat.address.startswith(_LOOPBACK) for seat in seats
            )
            gateway = await stack.enter_async_context(
                Gateway(
                    credentials,
                    fixture.purse,
                    requests_per_minute=game.settings.requests_per_minute,
                    host="0.0.0.0" if afar else "127.0.0.1",
                )
            )
        match = Match(
            game,
            seats,
            records,
            gateway=gateway,
            spectators=fixture.spectators,
            rated=fixture.rated,
            past=fixture.past,
        )
        return await match.play()


async def _seat(fixture: Fixture, slot: int, log: Path, stack: contextlib.AsyncExitStack) -> Seat:
    occupant = fixture.occupants[slot]
    if slot in fixture.seats:
        return fixture.seats[slot]
    if slot in fixture.addresses or occupant.kind == "grpc":
        return RemoteSeat(occupant, fixture.addresses.get(slot, occupant.value))
    if occupant.kind in fixture.in_process:
        orders = occupant.standing_orders
        return LocalSeat(occupant, PromptPlayer(orders) if orders else ScriptedPlayer(occupant.value))
    return LaunchedSeat(occupant, await stack.enter_async_context(launch(occupant, log)))


@contextlib.asynccontextmanager
async def launch(occupant: Occupant, log: Path) -> AsyncIterator[Launched]:
    if occupant.kind == "image":
        from cogpit.launch.containers import container

        async with container(occupant, log) as player:
            yield player
    else:
        with process(
            occupant, shlex.split(occupant.value) if occupant.kind == "exec" else BUILT_IN, log
        ) as started:
            yield started
