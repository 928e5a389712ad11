"""The design of an improvement: which prompt is to be improved, on which panel, and with which models."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any, Self

from cogpit.coaching.analyst import Analyst
from cogpit.coaching.improving.budget import (
    FEWEST_TEST_SEEDS,
    Amount,
    cost_of_test_seed,
    flags_needed,
    rounds_for,
    set_aside,
    shortest_test,
)
from cogpit.coaching.losses import analyst_of
from cogpit.engine import Job, likely_cost
from cogpit.league.panels import PanelDesign, name_of_partner, panel_of, read_partners
from cogpit.limits import PANELS, RANKINGS, require_choice, require_extra
from cogpit.listener import Listener
from cogpit.match.simulate import require_fit
from cogpit.players.connection import Access, access_for
from cogpit.players.identity import digest
from cogpit.players.kinds import ModelUse, SpecContext, kind_of
from cogpit.players.specs import Spec, require_roles, scripted
from cogpit.runs.design import Plan, rated_occupant, rated_settings, with_model
from cogpit.runs.folder import TRIALS, Kind
from cogpit.runs.players import Players
from cogpit.store import SearchRecord, State, Store, Terms
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.seats.seat import Occupant

FOLDERS = Path("improvements")
ORDERS_FILE = "orders.txt"
ORIGINAL = "the original"


@dataclass(frozen=True, kw_only=True)
class ImprovementDesign(PanelDesign["ImprovementPlan"]):
    """What `cogpit improve` was asked to do: the original player, the coach model, the partners and the budget."""

    original: Occupant
    # The baseline that the search measures scores from.
    reference: Occupant
    coach: Occupant
    # The models of the original and of the coach.
    access: Access
    analyst: Analyst[Any]
    budget: Amount
    # Whether the user named the panel, and whether the user named partners in place of the panel's.
    is_panel_given: bool
    has_own_partners: bool = False

    @property
    def matches_per_test_seed(self) -> int:
        """Returns how many matches a prompt plays on a test seed. Among copies of itself, one rates every role."""
        return sum(len(self.rated_roles) if partner else 1 for partner in self.partners)

    @property
    def company(self) -> str:
        """Returns who fills the other seats, such as "the wide panel"."""
        return (
            f"{', '.join(self.partner_names)} in the other seats"
            if self.has_own_partners
            else f"the {self.panel} panel"
        )

    @property
    def partner_names(self) -> list[str]:
        return [name_of_partner(partner) for partner in self.partners]

    def with_stored_panel(self, out: Path | None) -> Self:
        """Returns the design with the wide panel, if it resumes an improvement that had that panel by default."""
        if (
            self.is_panel_given
            or self.has_own_partners
            or self.panel != "talk"
            or not self.game.wide_partners
        ):
            return self
        # Improvements that were begun before the game had a talk panel used the wide one.
        wide = replace(self, panel="wide", partners=panel_of(self.game, "wide").partners)
        with Store.read(wide.folder(out) / TRIALS) as store:
            return wide if store.state.terms and store.state.terms.own.get("panel") == "wide" else self

    def occupants(self) -> list[Occupant]:
        return [self.original, self.reference, *filter(None, self.partners)]

    def plan(self, players: Players, store: Store) -> "ImprovementPlan":
        return ImprovementPlan(self, players, store)

    def terms(self) -> Terms:
        own = {
            "orders": self.original.standing_orders,
            "model": self.original.model_id,
            "panel": self.panel,
            "rank_by": self.rank_by,
            "roles": list(self.roles),
            "partners": self.partner_names if self.has_own_partners else [],
        }
        return super().terms().model_copy(update={"own": own})

    def require_all_it_needs(self) -> None:
        require_extra("improve", "gepa", "improve needs gepa")
        for who, occupant in (("the player", self.original), ("the coach", self.coach)):
            if occupant.model_id not in self.access.offered:
                raise Mistake(
                    f"{who} has no model to call. {self.access.models[occupant.model_id].how_to_give_key()}"
                )

    def folder(self, out: Path | None) -> Path:
        """Returns `out`, or else a folder whose name is a hash of the inputs, so that the same command resumes.

        It raises a Mistake if the result would overwrite the file that the original prompt came from.
        """
        known_by: dict[str, object] = {
            "game": [self.game.name, self.game.rules_version],
            "text of the orders": self.original.standing_orders,
            "model": self.original.model_id,
            "panel": self.panel,
            "ranking": self.rank_by,
            "choice of settings": self.settings.as_first_written(),
            **({"choice of roles": list(self.roles)} if self.roles else {}),
        }
        if self.has_own_partners:
            known_by["partners"] = [partner and astuple(partner) for partner in self.partners]
        folder = out or FOLDERS / f"{self.game.name}-{digest(known_by)[:8]}"
        for source in kind_of(self.original).inputs(self.original):
            if source.resolve() == (folder / ORDERS_FILE).resolve():
                raise Mistake(f"{source} would be overwritten with the result; give another --out")
        return folder

    def guess_per_match(self) -> float | None:
        """Returns the likely dollars per match if the prompt has at least half its maximum length. None if unpriced."""
        half = self.original.standing_orders.ljust(self.game.standing_orders_cap // 2)
        game, prompt = self.sample_game(), replace(self.original, standing_orders=half)
        seats = [
            seat
            for partner in self.partners
            for seat in [prompt, *[partner or prompt] * (len(game.slots) - 1)]
        ]
        costs = {seat: likely_cost(game, seat, self.access) for seat in set(seats)}
        known = [cost for seat in seats if (cost := costs[seat]) is not None]
        return math.fsum(known) / len(self.partners) if len(known) == len(seats) else None

    def first_split(self) -> tuple[Amount, int]:
        """Returns the budget reserved for the final test, and how often a prompt plays each role with each partner.

        The second figure is for the search. Both rest on guessed costs. It raises a Mistake if the budget is too small.
        """
        budget = self.budget
        for model in self.access.models.values() if math.isfinite(budget.dollars) else ():
            model.require_price("--max-spend")
        per_match = self.guess_per_match() or 0
        seed = cost_of_test_seed(self.matches_per_test_seed, per_match)
        # The search has half of the budget. The baseline, the original and one new version must each play in it.
        least = Amount(2 * 3 * self.matches_per_seed, 0).at_least(shortest_test(seed).times(2))
        if not budget.covers(least) or (reserve := set_aside(budget, Amount(), seed)) is None:
            raise Mistake(
                f"the budget is too small to try a new version and then test it on {FEWEST_TEST_SEEDS} seeds. "
                f"{flags_needed(least, budget)}"
            )
        for_the_test = Amount(reserve.count_of(seed) * seed.matches, reserve.dollars)
        return for_the_test, rounds_for(
            budget.minus(reserve), cost_of_test_seed(self.matches_per_seed, per_match)
        )


class ImprovementPlan(Plan):
    """The plan of a `cogpit improve` run. It lists no matches, since each depends on earlier results."""

    def __init__(self, design: ImprovementDesign, players: Players, store: Store) -> None:
        original = players[design.original]
        # The user's own partners are watched for edits. Otherwise an edit would let a lost test be played again.
        partners = [players[partner] for partner in design.partners if partner and design.has_own_partners]
        watched = {partner.key_as("partner"): partner for partner in partners}
        super().__init__(players, {original.key_as("1"): original.renamed(ORIGINAL), **watched})
        self.design = design
        stored = store.state.improvement if store.has_results() and not store.was_a_false_start() else None
        self.search = stored or SearchRecord(seed=players.seed, rounds=design.first_split()[1])

    def groups(self) -> list[list[Job]]:
        return []

    def remedies(self, replacing: str) -> list[str]:
        return []

    def record(self, state: State) -> None:
        state.improvement = self.search


def read_improvement(
    game_name: str,
    spec: Spec,
    listener: Listener,
    *,
    model: str | None,
    coach: str | None,
    panel: str | None,
    rank_by: str,
    settings: Mapping[str, object],
    budget: Amount,
    roles: Sequence[str] = (),
    partners: Sequence[Spec] = (),
) -> ImprovementDesign:
    """Reads the flags of `cogpit improve`. `panel` names a set of fixed partners, by default the game's choice.

    `coach` is the model that rewrites the prompt, by default the player's own. A player with no prompt is a Mistake.
    """
    game = find_game(game_name)
    reading = SpecContext(game, listener=listener)
    original, own_partners = rated_occupant(spec, model, reading), read_partners(partners, model, reading)
    if kind_of(original).model_use is not ModelUse.ALWAYS:
        raise Mistake(
            f"improve rewrites a prompt, and {original.name} is not a prompt; give prompt:TEXT or prompt:@FILE"
        )
    usual = game.improving_panel or ("wide" if game.wide_partners or game.wide_settings else "classic")
    is_panel_given = panel is not None
    panel = require_choice("--panel", usual if panel is None else panel, PANELS)
    rank_by, chosen = require_choice("--rank-by", rank_by, RANKINGS), panel_of(game, panel)
    played_under = rated_settings(game, {**chosen.settings, **settings})
    require_fit(filter(None, own_partners), game, played_under)
    analyst = analyst_of(game.name, played_under.model_dump(mode="json"), rank_by=rank_by)
    reference = scripted(game, analyst.reference)
    coaching = replace(with_model(original, coach), name="the coach")
    return ImprovementDesign(
        kind=Kind.IMPROVEMENT,
        game=game,
        settings=played_under,
        partners=own_partners or chosen.partners,
        has_own_partners=bool(own_partners),
        needs_every_player=bool(own_partners),
        panel=panel,
        rank_by=rank_by,
        roles=require_roles(game, roles),
        original=original,
        reference=replace(reference, name=reference.value),
        coach=coaching,
        access=access_for([original, coaching, *filter(None, own_partners)]),
        analyst=analyst,
        budget=budget,
        is_panel_given=is_panel_given,
    )
