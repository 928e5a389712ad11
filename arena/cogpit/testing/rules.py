"""Checks of a game's rules, its baselines and its validator."""

import json
import random
from typing import Any

from cogpit.matches.settings import read_settings
from cogpit.matches.simulate import advance, policy_of
from cogpit.testing.trial import Trial, require
from cogpit_baselines.registry import baselines_of
from cogpit_referee import replies, verifying
from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Game, Illegal
from cogpit_referee.match import start_message
from cogpit_referee.scorebook import missed_stat, state_hash
from cogpit_referee.verifying import as_recorded

FUZZED_TURNS = 150
_ODD_VALUES: list[object] = [
    *(None, True, -1, 0, 1, 2.5, 7, 10**30, 1e308, float("nan"), float("inf")),
    *("", "A", "7", "1e999", "1e-999", "\ud800", "\n" * 9, "x " * 700, '"}{'),
    *([], {}, [1, 2, 3, 4], [None, "A", [], -1], {"a": 1}),
]


def history(trial: Trial, seed: int) -> list[object]:
    """The state and every view, ask by ask."""
    game = trial.new_game(seed)
    states: list[object] = [
        (state_hash(game), game.scores(), [game.view(slot) for slot in game.slots])
        for _ in trial.asks(game, most_turns=100)
    ]
    return [*states, state_hash(game), game.scores()]


def same_seed_gives_same_match(trial: Trial) -> None:
    require(
        history(trial, 1) == history(trial, 1),
        "one seed gave two different matches; draw with cogpit_referee.draws",
    )


def baselines_are_legal_and_need_only_their_view(trial: Trial) -> None:
    for name in trial.baselines:
        policy = policy_of(trial.game.name, name)
        for seed in range(4):
            game, seen = trial.new_game(seed), []
            slot = seed % len(game.slots)
            team = [name if (each + seed) % 3 else other for each, other in enumerate(trial.mixed_team(game))]
            for kind in trial.asks(game, team, most_turns=150):
                if slot in game.due(kind):
                    action = policy(game.view(slot), kind.name)
                    require(
                        isinstance(action, kind.action),
                        f"{name} answers a {kind.name} with the wrong message",
                    )
                    game.accept(kind, slot, replies.fields_of(action))
                    seen.append((game.view(slot), kind.name, action))
            pure = all(policy(view, kind) == action for view, kind, action in reversed(seen))
            require(pure, f"the baseline {name} answers the same view in different ways")


def any_reply_gives_a_legal_action_or_a_hint(trial: Trial) -> None:
    """A legal reply has some of its fields spoiled. Whatever is accepted must be playable and recordable."""
    dice, game = random.Random(0), trial.new_game()
    for number in range(FUZZED_TURNS):
        if game.turn == game.turns:
            game = trial.new_game(number)
        for kind in game.kinds:
            actions = {slot: _fuzzed_action(game, kind, slot, dice) for slot in game.due(kind)}
            events = game.step(kind, actions)
            require(all("type" in event for event in events), 'an event has no "type"')
            json.dumps([actions, events, game.scores()], ensure_ascii=False, allow_nan=False).encode()
        for slot in game.slots:
            game.prompt_text(game.view(slot)).encode()


def _fuzzed_action(game: Game[Any], kind: AskKind, slot: int, dice: random.Random) -> Action:
    fallback, before = game.fallback(kind, slot, Cause.PARSE), state_hash(game)
    names = [field.name for field in kind.action.DESCRIPTOR.fields]
    fields = fallback | {name: dice.choice(_ODD_VALUES) for name in names if dice.random() < 0.4}
    try:
        action = game.accept(kind, slot, replies.first_object(json.dumps(fields)))
    except Illegal as hint:
        require(str(hint).encode(), "Illegal was raised with no hint")
        return fallback
    require(state_hash(game) == before, "accept changed the game")
    try:
        verifying.require_accepted(game, kind, slot, as_recorded(kind, action))
    except Illegal as why:
        raise AssertionError(f"accept must return its own result unchanged, but {why}") from None
    return action


def the_example_in_the_rules_is_a_legal_reply(trial: Trial) -> None:
    game = trial.new_game()
    kind = next((kind for kind in game.kinds if kind.prompted), None)
    for slot in game.due(kind) if kind else ():
        _, found, example = start_message(game, slot).rules.rpartition("Example:")
        if kind and found:
            fields = replies.first_object(example)
            # With several kinds of ask, the last example need not be for the first of them.
            if fields.keys() <= set(kind.action.DESCRIPTOR.fields_by_name):
                accepted = game.accept(kind, slot, fields)
                require(accepted.items() >= fields.items(), f"the example {fields} is read as {accepted}")


def its_declarations_agree(trial: Trial) -> None:
    game = trial.new_game()
    named = {*game.partners, *game.references, *game.wide_partners, *game.wide_references}
    require(
        named <= baselines_of(game.name).policies.keys(), "its partners and references are not all baselines"
    )
    type(game)(0, read_settings(type(game), game.wide_settings))
    require(len({kind.name for kind in game.kinds}) == len(game.kinds), "two kinds of ask have one name")
    for kind in game.kinds:
        require(
            kind.timeout in type(game.settings).model_fields, f"no setting holds the timeout {kind.timeout}"
        )
        advised = any(other.advisory for other in game.kinds)
        require(
            not advised or missed_stat(kind) not in game.stats(0),
            f"the stat {missed_stat(kind)} is the referee's",
        )
    for name in game.league_summary:
        require(isinstance(game.summary().get(name), int | float), f"its summary has no figure {name}")
    require(len(game.scores()) == len(game.slots), "it does not give a score for each slot")
    require(advance(game), "it never asks a player without a model for anything")
