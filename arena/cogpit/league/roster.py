"""Who plays in a league, once all is known of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from cogpit.league.schedule import Job, match_seed
from cogpit.matches.model_access import Access
from cogpit.matches.seat_kinds import SeatKind, kind_of
from cogpit_referee.allowance import Allowance
from cogpit_referee.clock import has_hurried_asks
from cogpit_referee.game import Game, Settings
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.seats.seat import Occupant


@dataclass(frozen=True, kw_only=True)
class Roster:
    """All that a worker needs in order to play any of the league's matches. Players go by their keys."""

    game: str
    rules_version: int
    settings: Settings
    seed: int
    occupants: Mapping[str, Occupant]
    # What each player's value stood for when the league began, such as an image's id.
    pins: Mapping[str, str]
    model_users: Collection[str]
    access: Access
    allowance: Allowance

    def sample_game(self) -> Game[Any]:
        """One on these terms that is not among the rated ones."""
        return find_game(self.game)(0, self.settings)

    @cached_property
    def turns(self) -> int:
        return self.sample_game().turns

    def is_hurried(self) -> bool:
        """Whether the game has asks on a short clock."""
        return has_hurried_asks(self.sample_game())

    def new_game(self, job: Job) -> Game[Any]:
        game = find_game(self.game)
        if game.rules_version != self.rules_version:
            raise Mistake(
                f"a worker has another version of the rules of {self.game}; install the same Cogpit everywhere"
            )
        return game(match_seed(self.seed, job.seed_index), self.settings)

    def needs_quiet_cores(self) -> bool:
        """Whether outside players are on a short clock, which our own load could make them miss."""
        return any(kind_of(occupant).outside for occupant in self.occupants.values()) and self.is_hurried()

    def kinds(self, lineup: Sequence[str]) -> set[SeatKind]:
        return {kind_of(self.occupants[key]) for key in lineup}

    def needs_model(self, lineup: Sequence[str]) -> bool:
        return any(key in self.model_users for key in lineup)

    def model_ids(self, lineup: Sequence[str]) -> set[str]:
        return {self.occupants[key].model_id for key in lineup if key in self.model_users}

    def users_of(self, model_id: str) -> str:
        """The names of the players that consult that model, for a message."""
        users = (each for key, each in self.occupants.items() if key in self.model_users)
        return ", ".join(dict.fromkeys(repr(each.name) for each in users if each.model_id == model_id))

    def has_trusted(self, lineup: Sequence[str]) -> bool:
        return any(kind.trusted for kind in self.kinds(lineup))

    def is_quick(self, lineup: Sequence[str]) -> bool:
        """Whether it is played wholly inside the referee, and waits for nothing."""
        return not self.needs_model(lineup) and all(
            kind.built_in or kind.trusted for kind in self.kinds(lineup)
        )

    def can_travel(self, lineup: Sequence[str]) -> bool:
        """A key never leaves this machine, and commands and addresses mean nothing elsewhere."""
        return not self.needs_model(lineup) and all(kind.travels for kind in self.kinds(lineup))

    def limited_to(self, keys: Collection[str]) -> Self:
        return replace(self, occupants={key: self.occupants[key] for key in keys}, access=Access())
