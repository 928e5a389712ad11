"""Panels: the fixed partners among which players are measured, in a league, a comparison or an improvement."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from cogpit.engine import match_seed
from cogpit.players.kinds import SpecContext, kind_of
from cogpit.players.specs import Spec, is_word, scripted
from cogpit.runs.design import Design, P, rated_occupant
from cogpit.store import Store, Terms
from cogpit_baselines.registry import baselines_of
from cogpit_referee.draws import Deck
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import Occupant

SELF = "self"


class Panel(NamedTuple):
    """The fixed partners that players are measured with, the baselines rated for scale, and default game settings."""

    partners: list[Occupant]
    references: list[Occupant]
    # The user's own settings are laid over these.
    settings: Mapping[str, object]


def panel_of(game: type[Game[Any]], name: str = "classic") -> Panel:
    baselines = baselines_of(game.name)

    def seated(names: Iterable[str]) -> list[Occupant]:
        return [replace(scripted(game, baseline), name=baseline) for baseline in names]

    if name == "classic":
        references = seated(game.references or baselines.policies)
        return Panel(seated(game.partners or [baselines.default]), references, {})
    if name == "talk":
        if not game.talk_partners:
            raise Mistake(f"{game.name} has no talk panel; use the classic panel")
        return Panel(
            seated(game.talk_partners), seated(game.talk_references or baselines.policies), game.talk_settings
        )
    if not (game.wide_partners or game.wide_settings):
        raise Mistake(f"{game.name} has no wide panel; use the classic panel")
    partners = game.wide_partners or game.partners or [baselines.default]
    return Panel(seated(partners), seated(game.wide_references or baselines.policies), game.wide_settings)


def read_partners(specs: Sequence[Spec], model: str | None, reading: SpecContext) -> list[Occupant | None]:
    """Reads the flags `--partners`. The word "self" gives None, which stands for the player that is measured."""
    partners = [None if is_word(spec, SELF) else rated_occupant(spec, model, reading) for spec in specs]
    if len(set(map(name_of_partner, partners))) < len(partners):
        raise Mistake("two --partners have the same name; write NAME= before each")
    return partners


def name_of_partner(partner: Occupant | None) -> str:
    return partner.name if partner else SELF


@dataclass(frozen=True, kw_only=True)
class PanelDesign(Design[P]):
    """The design of a run in which each player takes every rated role, with each partner in all the other seats."""

    # None stands for the player itself.
    partners: Sequence[Occupant | None]
    panel: str = "classic"
    rank_by: str = "own"
    # The roles in which players are rated. It is empty if they are rated in all.
    roles: tuple[str, ...] = ()
    # Whether its seeds are dealt from the game's deck of scenarios, and not drawn at random. `as_begun` settles that.
    dealt: bool = False

    def terms(self) -> Terms:
        return super().terms().model_copy(update={"dealt": self.dealt})

    def as_begun(self, store: Store) -> Self:
        """Returns the design with its goal (own or team score) and way of drawing seeds set, as stored if resuming."""
        goal = self.rank_by
        dealt = not self.has_lasting_players() and self.game.deck(self.settings) is not None
        if store.has_begun():
            terms = store.state.terms
            goal, dealt = (terms.settings.get("goal", "own"), terms.dealt) if terms else ("own", False)
        return replace(self, settings=self.settings.with_implied_goal(goal), dealt=dealt)

    def has_lasting_players(self) -> bool:
        """Returns whether any player stays alive between matches, and so could work out which scenarios are left."""
        return self.reuse_players or any(kind_of(occupant).stays_up for occupant in self.occupants())

    @property
    def deck(self) -> Deck | None:
        return self.game.deck(self.settings) if self.dealt else None

    @property
    def rated_roles(self) -> list[str]:
        """Returns the role of each seat in which a player is rated."""
        return [role for role in self.game.role_names if role in self.roles or not self.roles]

    @property
    def matches_per_seed(self) -> int:
        """Returns how many matches one player has on each seed: every rated seat, with each partner."""
        return len(self.partners) * len(self.rated_roles)

    def rated_slots(self, run_seed: int, seed_index: int) -> list[int]:
        """Returns the slots that have a rated role on the run's seed number `seed_index`, in the game's role order."""
        dealt = self.game(match_seed(run_seed, seed_index, self.deck), self.settings).roles
        slots = (slot for slot, role in enumerate(dealt) if role in self.rated_roles)
        return sorted(slots, key=lambda slot: self.game.role_names.index(dealt[slot]))
