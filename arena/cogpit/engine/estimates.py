"""What a prompt seat is likely to cost, before any call has been made."""

from collections import Counter
from typing import Any, NamedTuple

from cogpit.matches.model_access import Access
from cogpit.matches.seat_kinds import ModelUse, kind_of
from cogpit.matches.simulate import rehearse
from cogpit_referee.game import Game
from cogpit_referee.match import start_message
from cogpit_referee.models import Tokens
from cogpit_referee.seats.seat import Occupant

CHARACTERS_PER_TOKEN = 3
REPLY_TOKENS = 100
THINKING_TOKENS = 800


class SeatWork(NamedTuple):
    """Of a seat that consults a model, in one match."""

    # On average: its calls, and the characters that they hold without its standing orders.
    calls: float
    characters: float
    # At most: the decisions that it is judged by.
    most_decisions: int


# By game and settings. A rehearsal can take seconds.
_rehearsed: dict[tuple[str, str], SeatWork] = {}


def seat_work(game: Game[Any]) -> SeatWork:
    """From a rehearsal of that new game among fallbacks."""
    terms = game.name, game.settings.model_dump_json()
    if terms not in _rehearsed:
        _rehearsed[terms] = _rehearse(game)
    return _rehearsed[terms]


def _rehearse(game: Game[Any]) -> SeatWork:
    rules = [len(start_message(game, slot).rules) for slot in game.slots]
    advised = any(kind.advisory for kind in game.kinds)
    sizes: list[int] = []
    decisions: Counter[int] = Counter()
    for kind in rehearse(game):
        if kind.prompted:
            sizes += [rules[slot] + len(game.prompt_text(game.view(slot))) for slot in game.due(kind)]
        if kind.advisory == advised:
            decisions.update(game.due(kind))
    seats = len(game.slots)
    return SeatWork(len(sizes) / seats, sum(sizes) / seats, max(decisions.values(), default=0))


def likely_cost(game: Game[Any], occupant: Occupant, access: Access) -> float | None:
    """Of one seat in that new game. It is None for a model with no price, and 0 for anything but a prompt."""
    if kind_of(occupant).model_use is not ModelUse.ALWAYS:
        return 0.0
    model, work = access.models[occupant.model_id], seat_work(game)
    options = model.options
    thinks = options.get("thinking") != {"type": "disabled"} and options.get("reasoning_effort") != "none"
    sent = (work.characters / max(1, work.calls) + len(occupant.standing_orders)) / CHARACTERS_PER_TOKEN
    received = REPLY_TOKENS + THINKING_TOKENS if thinks else REPLY_TOKENS
    one_call = model.cost(Tokens(round(sent), received))
    return None if one_call is None else work.calls * one_call
