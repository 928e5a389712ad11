"""Steps a game that has no seats."""

from collections.abc import Iterator, Mapping
from typing import Any

from google.protobuf.message import Message

from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Event, Game
from cogpit_referee.replies import fields_of


def play_turn(game: Game[Any], chosen: Mapping[int, Message]) -> tuple[dict[int, Action], list[Event]]:
    """Plays each slot's action message, for the kind of ask that ends a turn."""
    kind = game.kinds[-1]
    actions = {slot: game.accept(kind, slot, fields_of(chosen[slot])) for slot in game.slots}
    return actions, game.step(kind, actions)


def rehearse(game: Game[Any]) -> Iterator[AskKind]:
    """Lets the fallbacks play to the end, and pauses before each kind of ask is resolved."""
    while game.turn < game.turns:
        for kind in game.kinds:
            yield kind
            game.step(kind, {slot: game.fallback(kind, slot, Cause.AWAY) for slot in game.due(kind)})
