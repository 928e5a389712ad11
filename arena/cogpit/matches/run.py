"""Sets a match up, plays it, and takes it down again."""

import contextlib
from collections.abc import Sequence

from cogpit.addresses import LOOPBACK
from cogpit.listener import NOBODY
from cogpit.matches.model_access import access_for
from cogpit.matches.plan import MatchPlan
from cogpit.matches.players import Players
from cogpit.matches.seat_kinds import kind_of
from cogpit_referee.formats import Results
from cogpit_referee.gateway.gateway import Gateway
from cogpit_referee.match import Match
from cogpit_referee.models import Ledger, ModelService, Stakes
from cogpit_referee.records import Records, log_path
from cogpit_referee.seats.local import LocalSeat
from cogpit_referee.seats.remote import RemoteSeat
from cogpit_referee.seats.seat import Seat


async def run_match(plan: MatchPlan) -> Results:
    access, warn = plan.access or access_for(plan.occupants), plan.listener.warn
    async with contextlib.AsyncExitStack() as stack:
        records = stack.enter_context(plan.records or Records(plan.out))
        players = plan.players or await stack.enter_async_context(
            contextlib.aclosing(Players(access.withheld))
        )
        service = plan.service or await stack.enter_async_context(_own_service(plan))
        gateway = Gateway(
            service,
            access.offered,
            match=records.match,
            requests_per_minute=plan.game.settings.requests_per_minute,
            calls_per_ask=plan.game.settings.calls_per_ask,
            warn=warn,
        )
        seats = [
            plan.seats.get(slot) or await _seat(plan, slot, players, gateway) for slot in plan.game.slots
        ]
        if access.offered and not all(seat.person or _is_local(seat) for seat in seats):
            gateway.port = await stack.enter_async_context(serving(gateway, seats))
        match = Match(
            plan.game,
            seats,
            records,
            gateway=gateway,
            spectators=plan.spectators,
            rated=plan.rated,
            allowance=plan.allowance,
            past=plan.past,
            # The standings tell of a rated match's fallbacks.
            warn=NOBODY.warn if plan.rated else warn,
            gate=plan.gate,
        )
        return await match.play()


def _own_service(plan: MatchPlan) -> ModelService:
    has_people = any(kind_of(occupant).person for occupant in plan.occupants)
    stakes = Stakes.WITH_PEOPLE if has_people else Stakes.ONE_MATCH
    return ModelService(Ledger(plan.max_spend), plan.listener.warn, stakes=stakes)


def _is_local(seat: Seat) -> bool:
    """Whether it is one of Cogpit's own players, inside this process. Such a player needs no HTTP."""
    return isinstance(seat, LocalSeat) and kind_of(seat.occupant).built_in


async def _seat(plan: MatchPlan, slot: int, players: Players, gateway: Gateway) -> Seat:
    occupant, log = plan.occupants[slot], log_path(plan.out, slot)
    kind = kind_of(occupant)
    seat: Seat
    if slot in plan.addresses:
        seat = RemoteSeat(occupant, plan.addresses[slot])
    elif kind.built_in and plan.in_process:
        seat = kind.local_seat(occupant, gateway)
    else:
        seat = await players.seat(slot, occupant, log, plan.listener)
    seat.label = kind.label(occupant)
    return seat


def serving(gateway: Gateway, seats: Sequence[Seat]) -> contextlib.AbstractAsyncContextManager[int]:
    """Serves it over HTTP where those seats can reach it, and gives the port."""
    # A web server takes longer to import than a scripted match takes to play.
    from cogpit_referee.gateway.server import serving_gateway

    afar = any(isinstance(seat, RemoteSeat) and not seat.address.startswith(LOOPBACK) for seat in seats)
    return serving_gateway(gateway, "0.0.0.0" if afar else "127.0.0.1")
