"""Plays games directly, with no seats or clocks, to measure baselines and to check that stored matches still hold."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any

from cogpit.players.kinds import SCRIPTED
from cogpit_baselines.registry import UnknownBaseline, baseline, baselines_of, takes_plans, taking_kind
from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Decide, Game, Settings, advance, asked_slots
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import Replay, read_replay
from cogpit_referee.replay.steps import steps_in, walk
from cogpit_referee.replay.verifying import as_recorded, new_game
from cogpit_referee.seats.seat import Occupant

TOO_CHAOTIC = "is too chaotic for Cogpit to measure what a single decision cost"
# Some settings are drawn from the seed, so they are judged on several.
SAMPLE_SEEDS = range(8)


def policy_of(game: str, name: str) -> Decide:
    """Returns the policy of the game's baseline with that name, or of its default baseline if the name is ""."""
    return taking_kind(baseline(game, name))


def play_policies(game: Game[Any], kind: AskKind, policies: Sequence[Decide]) -> None:
    """Steps the game through one ask of that kind, with each due slot's action chosen by its policy."""
    game.step(kind, _actions_of(game, kind, policies))


def _actions_of(game: Game[Any], kind: AskKind, policies: Sequence[Decide]) -> dict[int, Action]:
    asked = asked_slots(game, kind, planners_among(policies) if kind.advisory else ())
    return {slot: game.baseline_action(policies[slot], kind, slot) for slot in asked}


def planners_among(policies: Sequence[Decide]) -> list[int]:
    """Returns the slots whose policies take advisory asks, such as plans."""
    return [slot for slot, policy in enumerate(policies) if takes_plans(policy)]


def play_out(game: Game[Any], policies: Sequence[Decide], after: AskKind | None = None) -> None:
    """Plays the game to its end with one policy for each slot. `after` is the kind of ask that was last resolved."""
    planners, game.needs_events = planners_among(policies), False
    while after := advance(game, after, planners):
        play_policies(game, after, policies)


def scores_if(
    game: Game[Any], kind: AskKind, actions: Mapping[int, Action], policies: Sequence[Decide]
) -> list[float]:
    """Returns the final scores if those actions are taken now, and the policies play on. It changes nothing."""
    if scores := game.scores_if(actions, policies, game.turns):
        return scores
    game = game.playable_copy()
    game.step(kind, actions)
    play_out(game, policies, kind)
    return game.scores()


def play_fallbacks(game: Game[Any]) -> Iterator[AskKind]:
    """Plays the game to its end with fallback actions. Before each step, yields the kind of decision that is due."""
    while game.turn < game.turns:
        for kind in game.kinds:
            yield kind
            game.step(kind, {slot: game.fallback(kind, slot, Cause.AWAY) for slot in game.due(kind)})


def action_of(game: Game[Any], policy: Decide, kind: AskKind, slot: int) -> Action | None:
    """Returns the policy's action for that slot now, or None if `kind` asks for a plan and it takes none."""
    if kind.advisory and not takes_plans(policy):
        return None
    return game.baseline_action(policy, kind, slot)


def without_skipped(actions: Mapping[int, Action | None]) -> dict[int, Action]:
    """Returns the actions by slot, without the slots that have none."""
    return {slot: action for slot, action in actions.items() if action is not None}


def is_as_recorded(action: Action | None, kind: AskKind, recorded: Action | None) -> bool:
    """Returns whether the action equals the recorded one, which a replay holds as JSON without private fields."""
    if action is None or action == recorded:
        return action == recorded
    return as_recorded(kind, action) == recorded


def faithful_baselines(replay: Replay, slots: Iterable[int]) -> dict[int, Decide]:
    """Returns the policy of each of those slots whose baseline would still take all its actions in the replay."""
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


class Simulated(Enum):
    """The outcome of simulating a stored match again with the game's current code."""

    SAME = auto()
    DIFFERENT = auto()
    UNREADABLE = auto()


def simulate_again(folder: Path, with_baselines: bool) -> Simulated:
    """Simulates a stored match again, and returns whether the game's current code gives the same replay.

    `with_baselines` also checks that the match's baselines would still choose the same actions. That is slower.
    """
    try:
        replay = read_replay(folder)
    except Mistake:
        return Simulated.UNREADABLE
    try:
        verifying.verify(replay)
    except (verifying.Differs, Mistake):
        # A Mistake says that the game no longer takes its version or its settings.
        return Simulated.DIFFERENT
    seats = replay.results["seats"] if replay.results and with_baselines else []
    scripted = [seat["slot"] for seat in seats if seat["kind"] == SCRIPTED.name and not seat["fallbacks"]]
    are_the_same = not scripted or len(faithful_baselines(replay, scripted)) == len(scripted)
    return Simulated.SAME if are_the_same else Simulated.DIFFERENT


def refusal_of(name: str, game: type[Game[Any]], settings: Settings) -> str:
    """Returns why the baseline of that name cannot play under those settings, or "" if it can."""
    baselines = baselines_of(game.name)
    samples = (game(seed, settings) for seed in SAMPLE_SEEDS if name in baselines.conditions)
    public = (sample.public_settings(slot) for sample in samples for slot in sample.slots)
    return next(filter(None, (baselines.refusal(name, shown) for shown in public)), "")


def fit_baselines(game: type[Game[Any]], settings: Settings) -> list[str]:
    return [name for name in baselines_of(game.name).policies if not refusal_of(name, game, settings)]


def require_fit(occupants: Iterable[Occupant], game: type[Game[Any]], settings: Settings) -> None:
    for name in sorted({occupant.value for occupant in occupants if occupant.kind == SCRIPTED.name}):
        if refusal := refusal_of(name, game, settings):
            raise Mistake(refusal)


@lru_cache(32)
def best_yardstick(game: type[Game[Any]], settings: Settings) -> str:
    """Returns the best-scoring of the baselines that the game offers as benchmarks for these settings, or ""."""
    names = [name for name in game.yardsticks(settings) if not refusal_of(name, game, settings)]
    return best_team(names, game, settings, SAMPLE_SEEDS) if names else ""


def reference_of(game: type[Game[Any]], settings: Settings) -> str | None:
    """Returns the name of the baseline that single decisions are compared with, or None if the game names none."""
    if game.explained_against is None:
        return None
    return best_yardstick(game, settings) or game.explained_against


def best_team(names: Iterable[str], game: type[Game[Any]], settings: Settings, seeds: Sequence[int]) -> str:
    """Returns the name of the baseline with the highest mean score on those seeds when it plays every seat."""

    def team_score(name: str, seed: int) -> float:
        match = game(seed, settings)
        policies = [policy_of(game.name, name)] * len(match.slots)
        if not (kind := advance(match, None, planners_among(policies))):
            return fmean(match.scores())
        return fmean(scores_if(match, kind, _actions_of(match, kind, policies), policies))

    return max(names, key=lambda name: fmean(team_score(name, seed) for seed in seeds))
