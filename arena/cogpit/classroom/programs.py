"""The baselines and prompts that fill a class's empty seats, and what the prompts spend."""

import math
from collections.abc import Callable
from typing import Any

from cogpit.classroom.record import ClassRecord, Place
from cogpit.matches.seat_kinds import PROMPT, Reading
from cogpit.matches.specs import scripted
from cogpit_referee.game import Game
from cogpit_referee.gateway.endpoints import endpoint_of, how_to_give_key
from cogpit_referee.gateway.spending import MatchSpending, Spending
from cogpit_referee.gateway.table import ModelTable
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import Occupant

# The name of a seat that no student has held.
STAND_IN = "stand-in"


class ClassSpending(MatchSpending):
    """All teams share it. It is stored before each call, so the limit holds across restarts."""

    def __init__(self, limit: float | None, record: ClassRecord, save: Callable[[], None]) -> None:
        super().__init__(limit)
        self._record = record
        self._save = save
        self._charges[next(self._tickets)] = record.spent

    def reserve(self, usd: float) -> int | None:
        ticket = super().reserve(usd)
        self._store()
        return ticket

    def settle(self, ticket: int, usd: float | None) -> None:
        super().settle(ticket, usd)
        self._store()

    def _store(self) -> None:
        self._record.spent = math.fsum(self._charges.values())
        self._save()


def occupant_of(place: Place, game: type[Game[Any]], model: str) -> Occupant:
    if place.baseline:
        return scripted(game, place.baseline)
    if place.standing_orders:
        return PROMPT.with_orders(place.standing_orders, Reading(game), name="prompt", model=model)
    return Occupant("human", name=place.holders.get(0, STAND_IN))


async def checked_program(
    game: type[Game[Any]], baseline: str, orders: str, model: str, spending: Spending
) -> Place:
    """A place with that baseline or prompt. A prompt's model gets a test call now, while there is time to mend it."""
    if baseline:
        return Place(baseline=scripted(game, baseline).value)
    if not orders.strip():
        raise Mistake("Choose a baseline, or write the prompt's standing orders.")
    if len(orders) > game.standing_orders_cap:
        raise Mistake(f"Standing orders can have {game.standing_orders_cap} characters at most.")
    place = Place(standing_orders=orders.strip())
    await _require_model(occupant_of(place, game, model).model_id, spending)
    return place


async def _require_model(model_id: str, spending: Spending) -> None:
    from cogpit_referee.gateway.probe import diagnosis, probe, require_price
    from cogpit_referee.gateway.service import Services

    model = ModelTable()[model_id]
    if (endpoint := endpoint_of(model)) is None:
        raise Mistake(f"A prompt needs a model, and there is no key for {model.id}. {how_to_give_key(model)}")
    require_price(model, spending)
    async with Services({model.id: model}) as services:
        test = await probe(services, model, spending)
    if test.trouble:
        raise Mistake(diagnosis(test, model, endpoint))
