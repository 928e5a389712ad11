"""The game under test, and ways to play it with no seats."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from cogpit.matches.fitness import fit_baselines
from cogpit.matches.settings import read_settings
from cogpit.matches.simulate import advance, play_policies, policy_of
from cogpit_referee.game import AskKind, Game

# For one state of a game and one slot: whether that seat may know a thing, the thing's name, and a
# function that changes just that thing in a copy of the game.
Secrets = Callable[[Any, int], Iterable[tuple[bool, str, Callable[[Any], object]]]]


def require(condition: object, otherwise: str) -> None:
    """Unlike `assert`, it holds under `python -O` too."""
    if not condition:
        raise AssertionError(otherwise)


@dataclass(frozen=True)
class Trial:
    """What `check_game` was given."""

    game: type[Game[Any]]
    settings: Mapping[str, object] = field(default_factory=dict)
    secrets: Secrets | None = None

    def new_game(self, seed: int = 7) -> Game[Any]:
        return self.game(seed, read_settings(self.game, self.settings))

    @cached_property
    def baselines(self) -> list[str]:
        """Those that can play under its settings."""
        return sorted(fit_baselines(self.game, read_settings(self.game, self.settings)))

    def mixed_team(self, game: Game[Any]) -> list[str]:
        """By slot, a baseline. Each seed has another mixture."""
        return [self.baselines[(game.seed + slot) % len(self.baselines)] for slot in game.slots]

    def asks(
        self, game: Game[Any], team: list[str] | None = None, most_turns: int | None = None
    ) -> Iterator[AskKind]:
        """Lets baselines play, and pauses before each kind of ask that they answer."""
        policies = [policy_of(game.name, name) for name in team or self.mixed_team(game)]
        kind = advance(game)
        while kind and (most_turns is None or game.turn < most_turns):
            yield kind
            play_policies(game, kind, policies)
            kind = advance(game, after=kind)
