"""The checks that every game must pass, and `check_game`, which runs them all."""

import copy
import json
import random
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from cogpit.blocking import run_blocking
from cogpit.match.plan import PlayOptions, plan_play, read_settings
from cogpit.match.run import run_match
from cogpit.match.simulate import fit_baselines, planners_among, play_policies, policy_of
from cogpit.web.pages import game_folder
from cogpit_baselines.registry import baselines_of
from cogpit_referee import replies
from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Game, Illegal, advance, asked_slots
from cogpit_referee.match.loop import start_message
from cogpit_referee.registry import find_game
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import read_replay
from cogpit_referee.replay.scorebook import missed_stat, state_hash
from cogpit_referee.replay.verifying import as_recorded, verify

# Given a game and a slot, it yields a tuple for each fact: whether that seat may know it, its name, and a
# function that changes just that fact in a copy of the game.
Secrets = Callable[[Any, int], Iterable[tuple[bool, str, Callable[[Any], object]]]]

FUZZED_TURNS = 150
_ODD_VALUES: list[object] = [
    *(None, True, -1, 0, 1, 2.5, 7, 10**30, 1e308, float("nan"), float("inf")),
    *("", "A", "7", "1e999", "1e-999", "\ud800", "\n" * 9, "x " * 700, '"}{'),
    *([], {}, [1, 2, 3, 4], [None, "A", [], -1], {"a": 1}),
]

SAMPLED_STEPS, SHORT_MATCH = 100, 36


def require(condition: object, otherwise: str) -> None:
    """Raises AssertionError with the message `otherwise` if the condition is false, even under `python -O`."""
    if not condition:
        raise AssertionError(otherwise)


@dataclass(frozen=True)
class GameUnderTest:
    """The game that `check_game` is checking, with the settings and the hidden facts that its caller gave."""

    game: type[Game[Any]]
    settings: Mapping[str, object] = field(default_factory=dict)
    secrets: Secrets | None = None

    def new_game(self, seed: int = 7) -> Game[Any]:
        return self.game(seed, read_settings(self.game, self.settings))

    @cached_property
    def baselines(self) -> list[str]:
        """Returns the sorted names of the game's baselines that can play under these settings."""
        return sorted(fit_baselines(self.game, read_settings(self.game, self.settings)))

    def mixed_team(self, game: Game[Any]) -> list[str]:
        """Returns the name of a baseline for each slot. The mixture depends on the game's seed."""
        return [self.baselines[(game.seed + slot) % len(self.baselines)] for slot in game.slots]

    def asks(
        self, game: Game[Any], team: list[str] | None = None, most_turns: int | None = None
    ) -> Iterator[AskKind]:
        """Plays the game with baselines. Before each step, yields the kind of decision that they are about to make."""
        policies = [policy_of(game.name, name) for name in team or self.mixed_team(game)]
        kind = advance(game)
        while kind and (most_turns is None or game.turn < most_turns):
            yield kind
            play_policies(game, kind, policies)
            kind = advance(game, after=kind)


def history(trial: GameUnderTest, seed: int) -> list[object]:
    """Plays up to 100 turns with baselines. Returns the state's hash, the scores and the views at each step."""
    game = trial.new_game(seed)
    states: list[object] = [
        (state_hash(game), game.scores(), [game.view(slot) for slot in game.slots])
        for _ in trial.asks(game, most_turns=100)
    ]
    return [*states, state_hash(game), game.scores()]


def same_seed_gives_same_match(trial: GameUnderTest) -> None:
    is_repeatable = history(trial, 1) == history(trial, 1)
    require(
        is_repeatable, "one seed gave two different matches; take all randomness from cogpit_referee.draws"
    )


def baselines_are_legal_and_need_only_their_view(trial: GameUnderTest) -> None:
    for name in trial.baselines:
        policy = policy_of(trial.game.name, name)
        for seed in range(4):
            game, seen = trial.new_game(seed), []
            slot = seed % len(game.slots)
            team = [name if (seat + seed) % 3 else other for seat, other in enumerate(trial.mixed_team(game))]
            for kind in trial.asks(game, team, most_turns=150):
                if slot in game.due(kind):
                    action = policy(game.view(slot), kind.name)
                    has_right_type = isinstance(action, kind.action)
                    require(has_right_type, f"{name} answers a {kind.name} with the wrong message")
                    game.accept(kind, slot, replies.fields_of(action))
                    seen.append((game.view(slot), kind.name, action))
            pure = all(policy(view, kind) == action for view, kind, action in reversed(seen))
            require(pure, f"the baseline {name} answers the same view in different ways")


def its_shortcuts_change_nothing(trial: GameUnderTest) -> None:
    """Checks the methods that a game may override for speed against plain play on its views."""
    for seed, name in enumerate(trial.baselines):
        game, plain, forecasts = trial.new_game(seed), trial.new_game(seed), []
        team = [name if (seed + slot) % 3 else other for slot, other in enumerate(trial.mixed_team(game))]
        policies, turns = [policy_of(game.name, name) for name in team], min(game.turns, SHORT_MATCH)
        game.needs_events = False
        for kind in list(game.kinds) * turns:
            due = asked_slots(game, kind, planners_among(policies))
            actions = {slot: Game.baseline_action(plain, policies[slot], kind, slot) for slot in due}
            quick = {slot: game.baseline_action(policies[slot], kind, slot) for slot in due}
            require(quick == actions, f"baseline_action gives {quick}, where the baselines give {actions}")
            forecasts.append(game.scores_if(actions, policies, turns))
            game.playable_copy().step(kind, actions)
            game.step(kind, actions)
            plain.step(kind, actions)
            require(
                state_hash(game) == state_hash(plain),
                "playable_copy, scores_if or needs_events changes the match",
            )
        require(
            all(scores in (None, plain.scores()) for scores in forecasts), "scores_if differs from plain play"
        )
        require(
            game.scores() == plain.scores(), "playable_copy, scores_if or needs_events changes the scores"
        )


def any_reply_gives_a_legal_action_or_a_hint(trial: GameUnderTest) -> None:
    """Checks that a reply with odd values is refused with a hint, or gives an action that can be played and stored."""
    rng, game = random.Random(0), trial.new_game()
    for number in range(FUZZED_TURNS):
        if game.turn == game.turns:
            game = trial.new_game(number)
        for kind in game.kinds:
            actions = {slot: _fuzzed_action(game, kind, slot, rng) for slot in game.due(kind)}
            events = game.step(kind, actions)
            require(all("type" in event for event in events), 'an event has no "type"')
            json.dumps([actions, events, game.scores()], ensure_ascii=False, allow_nan=False).encode()
        for slot in game.slots:
            game.prompt_text(game.view(slot)).encode()


def _fuzzed_action(game: Game[Any], kind: AskKind, slot: int, rng: random.Random) -> Action:
    fallback, before = game.fallback(kind, slot, Cause.PARSE), state_hash(game)
    names = [field.name for field in kind.action.DESCRIPTOR.fields]
    fields = fallback | {name: rng.choice(_ODD_VALUES) for name in names if rng.random() < 0.4}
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


def the_example_in_the_rules_is_a_legal_reply(trial: GameUnderTest) -> None:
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


def its_declarations_agree(trial: GameUnderTest) -> None:
    game = trial.new_game()
    named = {*game.partners, *game.references, *game.wide_partners, *game.wide_references}
    baselines = baselines_of(game.name).policies.keys()
    require(named <= baselines, "its partners and references are not all baselines")
    type(game)(0, read_settings(type(game), game.wide_settings))
    require(len({kind.name for kind in game.kinds}) == len(game.kinds), "two kinds of ask have the same name")
    advised = any(kind.advisory for kind in game.kinds)
    for kind in game.kinds:
        timeout, stat = kind.timeout, missed_stat(kind)
        require(
            timeout in type(game.settings).model_fields,
            f"a kind of ask takes its timeout from the setting {timeout}, which does not exist",
        )
        require(
            not advised or stat not in game.stats(0),
            f"the referee adds the stat {stat} itself, so the game must not report it",
        )
    for name in game.league_summary:
        require(isinstance(game.summary().get(name), int | float), f"its summary has no number named {name}")
    require(len(game.scores()) == len(game.slots), "it does not give a score for each slot")
    require(advance(game), "it never asks a player without a model for anything")


def all_it_is_told(game: Game[Any], slot: int) -> tuple[bytes, str, bytes]:
    view = game.view(slot)
    return view.SerializeToString(), game.prompt_text(view), start_message(game, slot).SerializeToString()


def a_seat_is_told_all_that_it_may_know_and_nothing_else(trial: GameUnderTest) -> None:
    game = trial.new_game()
    moments = {0, 1, game.turns // 3, game.turns - 1}
    for _ in trial.asks(game):
        for slot in game.slots if game.turn in moments else ():
            _check_secrets(trial, game, slot)


def _change_seed(game: Any) -> None:
    game.seed = 12345


def _check_secrets(trial: GameUnderTest, game: Game[Any], slot: int) -> None:
    before = all_it_is_told(game, slot)
    the_seed = (False, "the seed", _change_seed)
    for visible, what, change in [the_seed, *(trial.secrets(game, slot) if trial.secrets else ())]:
        changed = copy.deepcopy(game)
        change(changed)
        after = all_it_is_told(changed, slot)
        if visible:
            view_differs = after[0] != before[0]
            require(view_differs, f"in turn {game.turn}, the view of slot {slot} does not show {what}")
        else:
            require(after == before, f"in turn {game.turn}, slot {slot} can learn of {what}")


def the_rules_text_follows_every_public_setting(trial: GameUnderTest) -> None:
    game = trial.new_game()
    slot = game.roles.index(game.role_names[0])
    before = start_message(game, slot).rules
    for described, value in game.public_settings(slot).ListFields():
        if described.name in type(game.settings).model_fields and isinstance(value, int | float | str):
            changed = copy.deepcopy(game)
            changed.settings = game.settings.model_copy(update={described.name: _different_value(value)})
            after = start_message(changed, slot).rules
            require(after != before, f"the rules text ignores the setting {described.name}")


def _different_value(value: float | str) -> object:
    if isinstance(value, bool):
        return not value
    return "changed" if isinstance(value, str) else value + 1


def a_match_among_baselines_verifies(trial: GameUnderTest) -> None:
    seats = [f"scripted:{name}" for name in trial.mixed_team(trial.new_game())]
    with tempfile.TemporaryDirectory() as folder:
        options = PlayOptions(Path(folder), in_process=True)
        plan = plan_play(trial.game.name, seats, 7, {**trial.game.trial_settings, **trial.settings}, options)
        results = run_blocking(run_match(plan))
        require(
            not any(seat["fallbacks"] for seat in results["seats"]),
            "a baseline gave no usable answer, which caused a fallback",
        )
        verify(read_replay(plan.out))


def its_pages_are_installed(trial: GameUnderTest) -> None:
    if folder := game_folder(trial.game.name):
        found = any((folder / name).is_file() for name in ("picture.js", "form.js"))
        require(found, f"{folder} has neither picture.js nor form.js; does the package's build include them?")


def its_spaces_hold_its_views_and_only_legal_actions(trial: GameUnderTest) -> None:
    if not entry_points(group="cogpit.spaces", name=trial.game.name):
        return
    from gymnasium.utils.env_checker import data_equivalence

    from cogpit.training.parallel import ArrayEnvironment
    from cogpit.training.spaces import spaces_of

    own, game = spaces_of(trial.game.name), trial.new_game()
    for _ in trial.asks(game, most_turns=SAMPLED_STEPS):
        if own.observe_all:
            from_views = [own.observe(game.view(slot)) for slot in game.slots]
            agrees = data_equivalence(tuple(own.observe_all(game)), tuple(from_views))
            require(agrees, f"in turn {game.turn}, observe_all differs from observe")
    env = ArrayEnvironment(trial.game.name, {}, trial.settings, "own", text_infos=True)
    for number, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(number)
    for step in range(SAMPLED_STEPS):
        if env.agents:
            observations, *_ = env.step({agent: env.action_space(agent).sample() for agent in env.agents})
        else:
            observations, _ = env.reset(seed=step)
        for agent, observation in observations.items():
            require(env.observation_space(agent).contains(observation), f"{observation} is outside its space")


def check_game(
    game: str | type[Game[Any]],
    *,
    settings: Mapping[str, object] | None = None,
    secrets: Secrets | None = None,
) -> None:
    """Runs the checks that Cogpit's own games must pass on an installed game. The first failure raises AssertionError.

    The checks include that a seed always gives the same match, that the baselines play legally, that any reply gives
    either a legal action or a hint, and that no seat is told anything that should be hidden from it.

    `game` is the game's name or its class. `settings` are the settings to check it with.

    `secrets` describes the game's hidden information. Without it, the checks only test that the seed is hidden.
    `secrets(game, slot)` yields a tuple `(visible, name, change)` for each fact to test. `change` is a function that
    alters only that fact in a copy of the game. If `visible` is true, the seat's view must then differ. If `visible`
    is false, everything that the seat is told must stay the same. `name` is used in the error message.
    """
    trial = GameUnderTest(find_game(game) if isinstance(game, str) else game, settings or {}, secrets)
    trial.new_game()  # a mistake in the settings is the caller's, not the game's
    for check in CHECKS:
        try:
            check(trial)
        except Exception as error:
            cause = str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
            claim = check.__name__.replace("_", " ")
            raise AssertionError(f'{trial.game.name} fails the check "{claim}": {cause}') from error


CHECKS = (
    its_declarations_agree,
    same_seed_gives_same_match,
    baselines_are_legal_and_need_only_their_view,
    its_shortcuts_change_nothing,
    any_reply_gives_a_legal_action_or_a_hint,
    the_example_in_the_rules_is_a_legal_reply,
    a_seat_is_told_all_that_it_may_know_and_nothing_else,
    the_rules_text_follows_every_public_setting,
    a_match_among_baselines_verifies,
    its_pages_are_installed,
    its_spaces_hold_its_views_and_only_legal_actions,
)
