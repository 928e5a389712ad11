"""Steps a game that has no seats."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from google.protobuf.message import Message

from cogpit_baselines.registry import UnknownBaseline, baseline, taking_kind
from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Event, Game
from cogpit_referee.replays import Replay
from cogpit_referee.replies import fields_of
from cogpit_referee.steps import steps_in, walk
from cogpit_referee.verifying import as_recorded, new_game

# From a view and the name of the kind of ask, an action.
Decide = Callable[[Any, str], Message]


def policy_of(game: str, name: str) -> Decide:
    """That baseline, or with no name the default one."""
    return taking_kind(baseline(game, name))


def play_ask(
    game: Game[Any], kind: AskKind, chosen: Mapping[int, Message]
) -> tuple[dict[int, Action], list[Event]]:
    """Plays the action message of each slot that is due."""
    actions = {slot: game.accept(kind, slot, fields_of(chosen[slot])) for slot in game.due(kind)}
    return actions, game.step(kind, actions)


def play_policies(game: Game[Any], kind: AskKind, policies: Sequence[Decide]) -> None:
    """The same, with each slot's action from its policy."""
    play_ask(game, kind, {slot: policies[slot](game.view(slot), kind.name) for slot in game.due(kind)})


def advance(game: Game[Any], after: AskKind | None = None) -> AskKind | None:
    """The next kind of ask for which a player without a model is due, or None at the end of the match.

    `after` is the kind that was last resolved. Those in between are resolved with no actions.
    """
    place = game.kinds.index(after) + 1 if after else 0
    while game.turn < game.turns:
        kind = game.kinds[place % len(game.kinds)]
        if not kind.advisory and game.due(kind):
            return kind
        game.step(kind, {})
        place += 1
    return None


def play_out(game: Game[Any], policies: Sequence[Decide], after: AskKind | None = None) -> None:
    """To the end. `after` is the kind of ask that was last resolved."""
    while after := advance(game, after):
        play_policies(game, after, policies)


def rehearse(game: Game[Any]) -> Iterator[AskKind]:
    """Lets the fallbacks play to the end, and pauses before each kind of ask is resolved."""
    while game.turn < game.turns:
        for kind in game.kinds:
            yield kind
            game.step(kind, {slot: game.fallback(kind, slot, Cause.AWAY) for slot in game.due(kind)})


def action_of(game: Game[Any], policy: Decide, kind: AskKind, slot: int) -> Action | None:
    """None for advice, which a baseline is never asked for."""
    return None if kind.advisory else game.accept(kind, slot, fields_of(policy(game.view(slot), kind.name)))


def is_as_recorded(action: Action | None, kind: AskKind, recorded: Action | None) -> bool:
    """A replay holds an action as JSON, and without its private fields."""
    if action is None or action == recorded:
        return action == recorded
    return as_recorded(kind, action) == recorded


def faithful_baselines(replay: Replay, slots: Iterable[int]) -> dict[int, Decide]:
    """Of the baselines in those slots, the ones that give every action that is on record."""
    game, policies = new_game(replay, replay.header["settings"]), {}
    for slot in slots:
        with contextlib.suppress(UnknownBaseline):
            policies[slot] = policy_of(game.name, replay.header["seats"][slot]["policy"])
    for step in walk(game, steps_in(replay.turns, game.kinds)):
        for slot, recorded, _ in step.decisions:
            if policy := policies.get(slot):
                action = action_of(game, policy, step.kind, slot)
                if not is_as_recorded(action, step.kind, recorded):
                    del policies[slot]
    return policies
