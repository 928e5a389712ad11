"""Sets a match up, plays it, and takes it down again."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from cogpit.addresses import LOOPBACK
from cogpit.listener import NOBODY
from cogpit.matches.model_access import access_for
from cogpit.matches.plan import MatchPlan
from cogpit.matches.players import Players
from cogpit.matches.seat_kinds import kind_of
from cogpit_referee.formats import Results
from cogpit_referee.gateway.models import Model
from cogpit_referee.match import Match
from cogpit_referee.records import Records, log_path
from cogpit_referee.seats.remote import RemoteSeat
from cogpit_referee.seats.seat import Seat

if TYPE_CHECKING:
    from cogpit_referee.gateway.server import Gateway


async def run_match(plan: MatchPlan) -> Results:
    access = plan.access or access_for(plan.occupants)
    async with contextlib.AsyncExitStack() as stack:
        records = stack.enter_context(plan.records or Records(plan.out))
        players = plan.players or await stack.enter_async_context(
            contextlib.aclosing(Players(access.withheld))
        )
        seats = [plan.seats.get(slot) or await _seat(plan, slot, players) for slot in plan.game.slots]
        gateway = _gateway(plan, seats, access.offered) if access.offered else None
        match = Match(
            plan.game,
            seats,
            records,
            gateway=await stack.enter_async_context(gateway) if gateway else None,
            spectators=plan.spectators,
            rated=plan.rated,
            allowance=plan.allowance,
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


def _gateway(plan: MatchPlan, seats: Sequence[Seat], models: Mapping[str, Model]) -> "Gateway":
    from cogpit_referee.gateway.direct import DirectGateway
    from cogpit_referee.gateway.holding import HoldingGateway

    afar = any(isinstance(seat, RemoteSeat) and not seat.address.startswith(LOOPBACK) for seat in seats)
    host = "0.0.0.0" if afar else "127.0.0.1"
    per_minute, warn = plan.game.settings.requests_per_minute, plan.listener.warn
    if plan.courier:
        return HoldingGateway(plan.courier, models, requests_per_minute=per_minute, host=host, warn=warn)
    return DirectGateway(models, plan.spending, requests_per_minute=per_minute, host=host, warn=warn)
