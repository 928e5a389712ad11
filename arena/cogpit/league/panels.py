"""A game's panels: the partners among which players are measured, and the baselines that are rated for scale."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from cogpit.matches.specs import scripted
from cogpit_baselines.registry import baselines_of
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import Occupant


class Panel(NamedTuple):
    """The partners, reference rows and settings of one panel."""

    partners: list[Occupant]
    references: list[Occupant]
    # The user's own settings are laid over these.
    settings: Mapping[str, object]


def panel_of(game: type[Game[Any]], name: str = "classic") -> Panel:
    baselines = baselines_of(game.name)

    def seated(names: Iterable[str]) -> list[Occupant]:
        return [replace(scripted(game, each), name=each) for each in names]

    if name == "classic":
        return Panel(
            seated(game.partners or [baselines.default]), seated(game.references or baselines.policies), {}
        )
    if not (game.wide_partners or game.wide_settings):
        raise Mistake(f"{game.name} has no wide panel; use the classic one")
    partners = game.wide_partners or game.partners or [baselines.default]
    return Panel(seated(partners), seated(game.wide_references or baselines.policies), game.wide_settings)
