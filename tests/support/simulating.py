"""Plays a game with no referee."""

from cogpit_baselines import baseline
from cogpit_referee.replies import fields_of


def step(game, policies):
    """One turn. A policy is a baseline's name, or a function like one."""
    policies = [baseline(game.name, p) if isinstance(p, str) else p for p in policies]
    return play_turn(game, {slot: policies[slot](game.view(slot)) for slot in game.slots})


def finish(game, policies):
    while game.turn < game.turns:
        step(game, [policies] * len(game.slots) if isinstance(policies, str) else policies)
    return game


def play_ask(game, kind, chosen):
    """Steps the game with the chosen message of each slot that is due. Returns the accepted actions and the events."""
    actions = {
        slot: game.accept(kind, slot, fields_of(chosen[slot])) for slot in game.due(kind) if slot in chosen
    }
    return actions, game.step(kind, actions)


def play_turn(game, chosen):
    """As `play_ask`, for a game whose players without a model have just one kind of ask."""
    return play_ask(game, game.kinds[-1], chosen)
