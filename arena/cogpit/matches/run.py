"""Sets a match up, plays it, and takes it down again."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cogpit.listener import NOBODY
from cogpit.matches.plan import MatchPlan
from cogpit.matches.players import Players
from cogpit.matches.seat_kinds import ModelUse, kind_of
from cogpit_referee.formats import Results
from cogpit_referee.gateway.credentials import credentials_from_environment
from cogpit_referee.match import Match
from cogpit_referee.records import Records, log_path
from cogpit_referee.seats.remote import RemoteSeat
from cogpit_referee.seats.seat import Seat

if TYPE_CHECKING:
    from cogpit_referee.gateway.server import Gateway

_LOOPBACK = ("127.", "localhost:", "[::1]:")


async def run_match(plan: MatchPlan) -> Results:
    async with contextlib.AsyncExitStack() as stack:
        records = stack.enter_context(Records(plan.out))
        players = plan.players or await stack.enter_async_context(contextlib.aclosing(Players()))
        seats = [plan.seats.get(slot) or await _seat(plan, slot, players) for slot in plan.game.slots]
        gateway = _gateway(plan, seats)
        match = Match(
            plan.game,
            seats,
            records,
            gateway=await stack.enter_async_context(gateway) if gateway else None,
            spectators=plan.spectators,
            rated=plan.rated,
            past=plan.past,
            # The standings tell of a rated match's fallbacks.
            warn=(NOBODY if plan.rated else plan.listener).warn,
            gate=plan.gate,
        )
        return await match.play()


async def _seat(plan: MatchPlan, slot: int, players: Players) -> Seat:
    occupant, log = plan.occupants[slot], log_path(plan.out, slot)
    kind = kind_of(occupant)
    seat: Seat
    if slot in plan.addresses:
        seat = RemoteSeat(occupant, plan.addresses[slot])
    elif kind.built_in and plan.in_process:
        seat = kind.local_seat(occupant, held=plan.courier is not None)
    else:
        seat = await players.seat(slot, occupant, log, plan.listener)
    seat.label = kind.label(occupant)
    return seat


def _gateway(plan: MatchPlan, seats: Sequence[Seat]) -> "Gateway | None":
    """None if no seat could use one, or there is no key."""
    may_consult = any(kind_of(occupant).model_use is not ModelUse.NEVER for occupant in plan.occupants)
    if not (may_consult and plan.offers_model and (credentials := credentials_from_environment())):
        return None
    from cogpit_referee.gateway.direct import DirectGateway
    from cogpit_referee.gateway.holding import HoldingGateway

    afar = any(isinstance(seat, RemoteSeat) and not seat.address.startswith(_LOOPBACK) for seat in seats)
    host = "0.0.0.0" if afar else "127.0.0.1"
    per_minute, warn = plan.game.settings.requests_per_minute, plan.listener.warn
    if plan.courier:
        return HoldingGateway(plan.courier, plan.models, requests_per_minute=per_minute, host=host, warn=warn)
    return DirectGateway(credentials, plan.purse, requests_per_minute=per_minute, host=host, warn=warn)
