"""What is to be improved, on which panel, and with which models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from cogpit.coaching.analyst import Analyst
from cogpit.coaching.losses import analyst_of
from cogpit.engine import match_seed
from cogpit.league.entries import Entries, panel_of, rated_occupant, rated_settings, with_model
from cogpit.limits import PANELS, RANKINGS, require_choice, require_extra
from cogpit.listener import Listener
from cogpit.players.connection import Access, access_for
from cogpit.players.identity import digest, service_of
from cogpit.players.kinds import ModelUse, Reading, kind_of
from cogpit.players.specs import Spec, require_roles, scripted
from cogpit.store import SearchRecord
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.seats.seat import Occupant

FOLDERS = Path("improvements")
ORDERS_FILE = "orders.txt"


@dataclass(frozen=True, kw_only=True)
class Terms:
    # Its one entrant is the original, and its one reference the baseline that scores are measured from.
    entries: Entries
    coach: Occupant
    access: Access
    analyst: Analyst[Any]
    # The user's own file of orders, if they came from one.
    source: Path | None

    @property
    def original(self) -> Occupant:
        return self.entries.entrants[0]

    @property
    def reference(self) -> Occupant:
        return self.entries.references[0]

    @property
    def matches_per_seed(self) -> int:
        """For one player: each rated slot, with each partner."""
        return len(self.entries.partners) * len(self.entries.rated_roles)

    def rated_slots(self, record: SearchRecord, seed_index: int) -> list[int]:
        """On that seed of that search, in the order of their roles."""
        deck = self.entries.game.deck(self.entries.settings) if record.dealt else None
        return self.entries.rated_slots(match_seed(record.seed, seed_index, deck))

    def with_goal(self, goal: str) -> Self:
        """Unless the user has given one."""
        settings = self.entries.settings.with_implied_goal(goal)
        return replace(self, entries=replace(self.entries, settings=settings))

    def require_all_it_needs(self) -> None:
        require_extra("improve", "gepa", "improve needs gepa")
        for who, occupant in (("the player", self.original), ("the coach", self.coach)):
            if occupant.model_id not in self.access.offered:
                raise Mistake(
                    f"{who} has no model to call. {self.access.models[occupant.model_id].how_to_give_key()}"
                )

    def fixed(self) -> dict[str, object]:
        """What a later run must not change, by the words in which a refusal names it."""
        entries, original = self.entries, self.original
        return {
            "game": [entries.game.name, entries.game.rules_version],
            "text of the orders": original.standing_orders,
            "model": original.model_id,
            "model service": service_of(self.access.models[original.model_id]),
            "panel": entries.panel,
            "ranking": entries.rank_by,
            "choice of settings": entries.settings.as_first_written(),
            **({"choice of roles": list(entries.roles)} if entries.roles else {}),
        }

    def folder(self, out: Path | None) -> Path:
        """By default the same terms get the same one, so that the same command resumes."""
        known_by = {key: value for key, value in self.fixed().items() if key != "model service"}
        folder = out or FOLDERS / f"{self.entries.game.name}-{digest(known_by)[:8]}"
        if self.source and self.source.resolve() == (folder / ORDERS_FILE).resolve():
            raise Mistake(f"{self.source} would be overwritten with the result; give another --out")
        return folder


def read_terms(
    game_name: str,
    spec: Spec,
    listener: Listener,
    *,
    model: str | None,
    coach: str | None,
    panel: str | None,
    rank_by: str,
    settings: Mapping[str, object],
    roles: Sequence[str] = (),
) -> Terms:
    """Unless another is named, the panel is the wide one if the game has it, and the coach is the player's model."""
    game = find_game(game_name)
    original = rated_occupant(spec, model, Reading(game, listener=listener))
    if kind_of(original).model_use is not ModelUse.ALWAYS:
        raise Mistake(
            f"improve rewrites standing orders, and {original.name} has none; give prompt:TEXT or prompt:@FILE"
        )
    usual = "wide" if game.wide_partners or game.wide_settings else "classic"
    panel = require_choice("--panel", usual if panel is None else panel, PANELS)
    rank_by, chosen = require_choice("--rank-by", rank_by, RANKINGS), panel_of(game, panel)
    played_under = rated_settings(game, {**chosen.settings, **settings})
    analyst = analyst_of(game.name, played_under.model_dump(mode="json"), rank_by=rank_by)
    reference = scripted(game, analyst.reference)
    entries = Entries(
        game=game,
        settings=played_under,
        seeds=0,
        seed=None,
        entrants=[original],
        references=[replace(reference, name=reference.value)],
        partners=list(chosen.partners),
        panel=panel,
        rank_by=rank_by,
        roles=require_roles(game, roles),
    )
    coaching = replace(with_model(original, coach), name="the coach")
    return Terms(
        entries=entries,
        coach=coaching,
        access=access_for([original, coaching]),
        analyst=analyst,
        source=next(iter(kind_of(original).inputs(original)), None),
    )
