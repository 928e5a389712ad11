"""The baselines and prompts that fill a class's empty seats."""

from typing import Any

from cogpit.classroom.record import Place
from cogpit.matches.seat_kinds import PROMPT, Reading
from cogpit.matches.specs import scripted
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import ModelService, ModelTable
from cogpit_referee.seats.seat import Occupant

# The name of a seat that no student has held.
STAND_IN = "stand-in"


def occupant_of(place: Place, game: type[Game[Any]], model: str) -> Occupant:
    if place.baseline:
        return scripted(game, place.baseline)
    if place.standing_orders:
        return PROMPT.with_orders(place.standing_orders, Reading(game), name="prompt", model=model)
    return Occupant("human", name=place.holders.get(0, STAND_IN))


async def checked_program(
    game: type[Game[Any]], baseline: str, orders: str, model: str, service: ModelService
) -> Place:
    """A place with that baseline or prompt. A prompt's model gets a test call now, while there is time to mend it."""
    if baseline:
        return Place(baseline=scripted(game, baseline).value)
    if not orders.strip():
        raise Mistake("Choose a baseline, or write the prompt's standing orders.")
    if len(orders) > game.standing_orders_cap:
        raise Mistake(f"Standing orders can have {game.standing_orders_cap} characters at most.")
    place = Place(standing_orders=orders.strip())
    played_on = ModelTable()[occupant_of(place, game, model).model_id]
    if played_on.lacks_key:
        raise Mistake(
            f"A prompt needs a model, and there is no key for {played_on.id}. {played_on.how_to_give_key()}"
        )
    _, problem = await service.test(played_on)
    if problem:
        raise Mistake(problem)
    return place
