"""Plays a game with no referee."""

from cogpit_baselines.registry import find_baseline
from cogpit_referee.replies import fields_of


def step(game, policies):
    """One turn. A policy is a baseline's name, or a function like one."""
    kind = game.kinds[-1]
    policies = [find_baseline(game.name, p)[1] if isinstance(p, str) else p for p in policies]
    decided = {
        slot: game.accept(kind, slot, fields_of(policies[slot](game.view(slot)))) for slot in game.slots
    }
    return decided, game.step(kind, decided)


def finish(game, policies):
    while game.turn < game.turns:
        step(game, [policies] * len(game.slots) if isinstance(policies, str) else policies)
    return game
