"""Which baselines can play under some settings, and which of them does best there."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from statistics import fmean
from typing import Any

from cogpit.matches.seat_kinds import SCRIPTED
from cogpit.matches.simulate import play_out, policy_of
from cogpit_baselines.registry import baselines_of
from cogpit_referee.game import Game, Settings
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import Occupant

TOO_CHAOTIC = "is too chaotic for a loss to be put on one decision"
# Some settings are drawn from the seed, so they are judged on several.
SAMPLE_SEEDS = range(8)


def refusal_of(name: str, game: type[Game[Any]], settings: Settings) -> str:
    """Why that baseline cannot play under those settings, or ""."""
    baselines = baselines_of(game.name)
    samples = (game(seed, settings) for seed in SAMPLE_SEEDS if name in baselines.conditions)
    refusals = (
        baselines.refusal(name, each.public_settings(slot)) for each in samples for slot in each.slots
    )
    return next(filter(None, refusals), "")


def fit_baselines(game: type[Game[Any]], settings: Settings) -> list[str]:
    return [name for name in baselines_of(game.name).policies if not refusal_of(name, game, settings)]


def require_fit(occupants: Iterable[Occupant], game: type[Game[Any]], settings: Settings) -> None:
    for name in sorted({each.value for each in occupants if each.kind == SCRIPTED.name}):
        if refusal := refusal_of(name, game, settings):
            raise Mistake(refusal)


@lru_cache(32)
def best_yardstick(game: type[Game[Any]], settings: Settings) -> str:
    """Of those that the game names for these settings, or "" if it names none. The seeds are always the same."""
    names = [name for name in game.yardsticks(settings) if not refusal_of(name, game, settings)]
    return best_team(names, game, settings, SAMPLE_SEEDS) if names else ""


def reference_of(game: type[Game[Any]], settings: Settings) -> str | None:
    """The baseline against which a decision's loss is measured. None if the game is too chaotic for that."""
    if game.explained_against is None:
        return None
    return best_yardstick(game, settings) or game.explained_against


def best_team(names: Iterable[str], game: type[Game[Any]], settings: Settings, seeds: Sequence[int]) -> str:
    """The baseline that scores most in all seats together."""

    def team_score(name: str, seed: int) -> float:
        match = game(seed, settings)
        play_out(match, [policy_of(game.name, name)] * len(match.slots))
        return fmean(match.scores())

    return max(names, key=lambda name: fmean(team_score(name, seed) for seed in seeds))
