"""Plays a game with no referee."""

from cogpit.match.simulate import play_ask
from cogpit_baselines import baseline


def step(game, policies):
    """One turn. A policy is a baseline's name, or a function like one."""
    policies = [baseline(game.name, p) if isinstance(p, str) else p for p in policies]
    return play_turn(game, {slot: policies[slot](game.view(slot)) for slot in game.slots})


def finish(game, policies):
    while game.turn < game.turns:
        step(game, [policies] * len(game.slots) if isinstance(policies, str) else policies)
    return game


def play_turn(game, chosen):
    """As `play_ask`, for a game whose players without a model have just one kind of ask."""
    return play_ask(game, game.kinds[-1], chosen)
