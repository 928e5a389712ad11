"""A team's play, as a lesson reads it: from a replay, or simulated among baselines."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from cogpit.matches.simulate import advance, play_policies
from cogpit.reports.lessons import Run, lesson_of
from cogpit_baselines.registry import Baseline, taking_kind
from cogpit_referee import verifying
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replays import Replay
from cogpit_referee.steps import steps_in, walk


def played(replay: Replay, turns: int | None = None) -> Run[Any]:
    """A match as it stood after so many turns, or at its end."""
    kept = replay.turns[:turns]
    try:
        game = verifying.verify_turns(replay, len(kept)).game
    except verifying.Differs as difference:
        raise Mistake(f"{replay.path} does not verify: {difference}") from None
    return Run(game, [fmean(replay.header["scores"]), *(fmean(turn["scores"]) for turn in kept)])


def simulated(game: Game[Any], team: Mapping[str, Baseline], turns: int) -> Run[Any]:
    """Plays so many turns of that new game. The team has a baseline for each role."""
    policies, kind = [taking_kind(team[role]) for role in game.roles], None
    scores = {0: fmean(game.scores())}
    while game.turn < turns and (kind := advance(game, kind)):
        play_policies(game, kind, policies)
        scores[game.turn] = fmean(game.scores())
    return Run(game, list(scores.values()))


def true_figures(replay: Replay) -> dict[tuple[int, int], dict[str, object]]:
    """By turn and slot, the columns that the game's lesson gives."""
    finished, game = played(replay).game, verifying.new_game(replay, replay.header["settings"])
    lesson, figures = lesson_of(game.name), {}
    for step in walk(game, steps_in(replay.turns, game.kinds)):
        for slot in game.slots:
            if (step.turn, slot) not in figures:
                figures[step.turn, slot] = lesson.columns_before(game, slot) | lesson.columns(
                    finished, slot, step.turn
                )
    return figures
