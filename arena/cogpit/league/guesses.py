"""What a prompt seat is likely to cost, before any call has been made."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from cogpit.matches.seat_kinds import ModelUse, kind_of
from cogpit.matches.simulate import rehearse
from cogpit_referee.game import Game
from cogpit_referee.gateway.models import Model
from cogpit_referee.gateway.prices import Tokens
from cogpit_referee.match import start_message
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


class Guesses:
    """Estimates a seat's calls and cost from one rehearsal."""

    def __init__(self, sample_game: Callable[[], Game[Any]], models: Mapping[str, Model]) -> None:
        self._sample_game = sample_game
        self._models = models

    @cached_property
    def seat(self) -> SeatWork:
        """From a rehearsal among fallbacks."""
        game = self._sample_game()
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

    def cost_of(self, occupant: Occupant) -> float | None:
        """For one match. It is None for a model with no price, and 0 for anything but a prompt."""
        if kind_of(occupant).model_use is not ModelUse.ALWAYS:
            return 0.0
        model, (calls, characters, _) = self._models[occupant.model_id], self.seat
        options = model.options
        thinks = options.get("thinking") != {"type": "disabled"} and options.get("reasoning_effort") != "none"
        sent = (characters / max(1, calls) + len(occupant.standing_orders)) / CHARACTERS_PER_TOKEN
        one_call = model.cost(Tokens(round(sent), REPLY_TOKENS + THINKING_TOKENS * thinks))
        return None if one_call is None else calls * one_call
