"""The design of a league or a comparison, and the plan of its matches."""

import contextlib
import os
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

from cogpit.engine import Job, Roster
from cogpit.formatting import on_matches_left_out
from cogpit.league.dropouts import Quota
from cogpit.league.panels import PanelDesign
from cogpit.limits import DEFAULT_BASE_IMAGES, DEFAULT_MAX_FALLBACKS, DEFAULT_UPLOADS_PER_DAY
from cogpit.match.simulate import require_fit
from cogpit.players.connection import Greeting
from cogpit.players.kinds import ModelUse, kind_of
from cogpit.runs.design import Plan
from cogpit.runs.folder import Kind
from cogpit.runs.players import Players
from cogpit.runs.terms import changed_since, first_change
from cogpit.store import Row, Schedule, State, Store, Terms, has_database, read_seed, seed_index_of
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.records import write_whole
from cogpit_referee.seats.seat import NAME_CAP, Occupant

SIDES = ("A", "B")
# Leagues and comparisons are kept here, unless they are given a folder.
LEAGUES = Path("leagues")
# This file holds the seed that the comparisons there share.
SHARED_SEED = LEAGUES / ".seed"
# A comparison with seeds of its own has this in its folder's name.
FRESH = "-fresh-"
# A change to one of these would change a published round's standings, although every match still counts.
_RANKING_TERMS = {"seeds", "panel", "rank_by", "roles", "max_fallbacks"}


class Serving(NamedTuple):
    """The options in a league file that only `cogpit serve` uses."""

    deadline: datetime | None = None
    uploads_per_day: int = DEFAULT_UPLOADS_PER_DAY
    dollars_per_entrant: float | None = None
    # The organiser's own text, which entrants and the board are shown.
    about: str = ""


@dataclass(frozen=True, kw_only=True)
class LeagueDesign(PanelDesign["LeaguePlan"]):
    """What a league is to play. A comparison is a league of two players that has no file."""

    seeds: int
    # No two entrants have the same name.
    entrants: list[Occupant]
    # Baselines that are rated too, for scale.
    references: list[Occupant]
    # The title of its pages. A comparison is named after its players.
    title: str = ""
    # Whether the entrants also play beside each other.
    mixed: bool = False
    max_fallbacks: float = DEFAULT_MAX_FALLBACKS
    quota: Quota = field(default_factory=Quota)
    serving: Serving = field(default_factory=Serving)
    # The folder of submitted entrants, and the model that they are given.
    submissions: Path | None = None
    submissions_model: str | None = None
    # What their Dockerfiles may start from, and whether their builds have a network.
    base_images: Sequence[str] = DEFAULT_BASE_IMAGES
    build_network: bool = False
    # By name, why each submission that was turned away is not among the entrants.
    refused: Mapping[str, str] = field(default_factory=dict)
    # For each earlier round, the rank of each player that had one.
    history: Sequence[Mapping[str, int]] = ()
    # The rest are for a comparison. These are the words of a command that would run it again, without --out.
    command: Sequence[str] = ()
    stop_early: bool = False
    fresh: bool = False
    # Whether it shares its seed and its matches with the other comparisons that were given no folder.
    shares_seed: bool = False
    # Its two players, with the names that they had before `named_apart` made them distinct.
    sides: Sequence[Occupant] = ()

    def __post_init__(self) -> None:
        require_fit(self.occupants(), self.game, self.settings)

    def occupants(self) -> list[Occupant]:
        return [*self.entrants, *self.references, *filter(None, self.partners)]

    def plan(self, players: Players, store: Store) -> "LeaguePlan":
        return LeaguePlan(self, players, store)

    def terms(self) -> Terms:
        return super().terms().model_copy(update={"mixed": self.mixed})

    def has_lasting_players(self) -> bool:
        return bool(self.submissions) or super().has_lasting_players()

    def as_begun(self, store: Store) -> Self:
        """Returns the design with the goal and the way of drawing seeds that the stored league began with.

        It turns `reuse_players` off if there are submissions and seeds are dealt from a fixed list of scenarios.
        """
        begun = super().as_begun(store)
        return replace(begun, reuse_players=False) if begun.dealt and self.submissions else begun

    def after_greeting(self, greetings: Mapping[Occupant, Greeting]) -> Self:
        """Returns the design with each unnamed player of a comparison named as it introduced itself on connecting."""
        if not self.sides:
            return self
        first, second = (
            replace(side, name=greetings[entrant].label.strip() or side.name)
            if side.name == side.kind
            else side
            for side, entrant in zip(self.sides, self.entrants, strict=True)
        )
        return replace(self, entrants=named_apart(first, second))

    def new_seed(self, *, is_dry_run: bool) -> int:
        if self.shares_seed and (shared := read_seed(LEAGUES)) is not None:
            return shared
        seed = super().new_seed(is_dry_run=is_dry_run)
        return _share_seed(seed) if self.shares_seed and not is_dry_run else seed

    def others_on(self, seed: int, folder: Path) -> list[Path]:
        comparisons = LEAGUES.glob(f"compare-{self.game.name}-*") if self.shares_seed else ()
        return sorted(
            other
            for other in comparisons
            if other != folder and FRESH not in other.name and read_seed(other) == seed
        )


class LeaguePlan(Plan):
    """A league's schedule of matches. Stored matches are found by the players' ids, so a rename replays nothing."""

    def __init__(self, design: LeagueDesign, players: Players, store: Store) -> None:
        self.design = design
        self._store = store
        entrants = {key: players[occupant] for occupant, key in players.keys_of(design.entrants).items()}
        references = {
            players[occupant].key_as("reference"): players[occupant] for occupant in design.references
        }
        partners = {
            players[occupant].key_as("partner"): players[occupant] for occupant in design.partners if occupant
        }
        super().__init__(players, entrants)
        self.seated = entrants | references | partners
        self._roster = players.roster(self.seated, design.settings, design.deck)
        rows = [
            Row(
                key=key,
                name=player.name,
                reference=key in references,
                partners={other: partners[other].name for other in partners}
                | ({key: "self"} if None in design.partners else {}),
                rivals={
                    other: entrants[other].name
                    for other in entrants
                    if design.mixed and key in entrants and other != key
                },
            )
            for key, player in (entrants | references).items()
        ]
        self.schedule = Schedule(
            game=design.game.name,
            slots=len(design.game.role_names),
            seeds=design.seeds,
            rows=rows,
            comparison=design.kind == Kind.COMPARISON,
            most_seeds=design.seeds if design.stop_early else None,
            title=design.title or " against ".join(row.name for row in rows),
            refused=dict(design.refused),
            history=list(map(dict, design.history)),
            panel=design.panel,
            rank_by=design.rank_by,
            roles=list(design.roles),
            slots_by_seed=[
                tuple(design.rated_slots(players.seed, index))
                for index in range(design.seeds)
                if design.roles
            ],
            max_fallbacks=design.max_fallbacks,
        )
        scheduled = filter(self.schedule.lineup_of, store.finished())
        if left_out := sum((seed_index_of(match) or 0) >= design.seeds for match in scheduled):
            self.schedule.caveats = [on_matches_left_out(left_out, "seeds")]
        # The schedule of the last run. If that run stopped early, it has only the seeds up to that point.
        self.earlier = store.state.schedule
        self._has_another_limit = (
            self.earlier is not None and self.earlier.max_fallbacks != design.max_fallbacks
        )
        self._is_settled = self._repeats_a_finished_run(store.state)

    def jobs_of(self, seed_index: int) -> list[Job]:
        return [Job(self._roster, *scheduled) for scheduled in self.schedule.matches_of(seed_index)]

    def groups(self) -> Iterator[list[Job]]:
        return map(self.jobs_of, range(self.design.seeds))

    def counted_groups(self, seeds_begun: Collection[int]) -> Iterator[tuple[list[Job], int]]:
        seeds, reached = (
            range(self.design.seeds),
            self.earlier.seeds if self._is_settled and self.earlier else 0,
        )
        # Where only some roles are rated, each seed has lineups of its own.
        alike = {index for index in seeds[reached:] if index not in seeds_begun and not self.design.roles}
        yield from ((self.jobs_of(index), 1) for index in seeds if index not in alike)
        if alike:
            yield self.jobs_of(min(alike)), len(alike)

    def is_wanted(self, job: Job) -> bool:
        if not (self._is_settled and self.earlier):
            return True
        written_off = self._store.state.written_off.keys()
        return job.seed_index < self.earlier.seeds and written_off.isdisjoint(job.lineup)

    def _repeats_a_finished_run(self, state: State) -> bool:
        """Returns whether the league was last run to its end with this same schedule, leaving nothing to play."""
        before, now = self.earlier, self.schedule
        if not (before and state.ran_to_its_end) or self._has_another_limit:
            return False
        return (
            before.lineups.keys() == now.lineups.keys()
            and (before.most_seeds, before.roles) == (now.most_seeds, now.roles)
            and (before.most_seeds or before.seeds) == now.seeds
            # A player that was dropped only for being absent may have come back.
            and state.dropped.keys() <= state.written_off.keys()
            and not changed_since(state, self.design.terms(), self.players.seed)
        )

    def refusal(self, *, rules_have_changed: bool, may_replace: bool) -> str:
        store = self._store
        if self.design.fresh and store.has_results() and not store.state.fresh:
            return (
                f"--fresh needs new seeds, but {store.folder} already has matches on its seeds. "
                "Give another --out, or omit --out"
            )
        if store.state.published is None:
            return ""
        if rules_have_changed:
            return (
                "the game has changed: its stored matches no longer replay in the same way. "
                "Undo the change, or give --new-round"
            )
        return self._why_closed(store.state.published, may_withdraw=may_replace)

    def _why_closed(self, published: Sequence[str], *, may_withdraw: bool) -> str:
        """Returns why this schedule would alter standings that are already published, or "" if it would not.

        `published` has the keys of the published entrants. Only with `may_withdraw` may one of them be left out.
        """
        opening, before, now = "this round has been published", self.earlier, self.schedule
        if newcomers := [row.name for row in now.rows if row.key not in published and not row.reference]:
            return f"{newcomers[0]!r} is new or has changed, but {opening}, so its seeds are known. Give --new-round"
        if before is None:
            return ""
        terms_before, terms_now = (schedule.model_dump(include=_RANKING_TERMS) for schedule in (before, now))
        if change := first_change(terms_before, terms_now):
            return f"{opening}, and {change}. Undo the change, or give --new-round"
        gone = [row.name for row in before.rows if row.key not in self.entrants and not row.reference]
        if gone and not may_withdraw:
            return (
                f"{opening}, and {gone[0]!r} is missing or was turned away. "
                "Give --new-round, or give --replace to take that entrant out of the published round"
            )
        return ""

    def changes(self) -> list[str]:
        is_free = self.design.replays_python_players
        return self.players.changes(
            player for player in self.entrants.values() if not (is_free and kind_of(player.occupant).trusted)
        )

    def remedies(self, replacing: str) -> list[str]:
        # In an unfinished round, --new-round would only resume it.
        return [*super().remedies(replacing), *(["give --new-round"] if self._store.is_finished() else [])]

    def record(self, state: State) -> None:
        state.schedule, state.ran_to_its_end, state.fresh = self.schedule, False, self.design.fresh
        state.command = list(self.design.command)
        if self._has_another_limit:  # the players that were written off were judged by the old limit
            state.written_off = {}

    def overview(self) -> str:
        design, roles = self.design, self.design.roles
        slots = f"as {' and as '.join(roles)}" if roles else "in every seat"
        return f"{design.game.name}: on each of {design.seeds} seeds, each player plays {slots} with every partner."

    def forecast_row(self, roster: Roster, lineup: tuple[str, ...]) -> dict[str, str]:
        row = self.schedule.lineups[lineup][0].row
        return {"player": row.name, "partners": ", ".join(row.others.values())}


def named_for_model(occupant: Occupant) -> Occupant:
    """Returns the occupant with its model's id in its name, as in "mine (openai:gpt-5)". Both are cut to fit."""
    room = NAME_CAP - len(" ()")
    model_id = occupant.model_id[-max(room // 2, room - len(occupant.name)) :]
    return replace(occupant, name=f"{occupant.name[: room - len(model_id)]} ({model_id})")


def named_apart(first: Occupant, second: Occupant) -> list[Occupant]:
    """Returns the two players with distinct names. Equal names get the model ids appended, or else A and B."""
    if first.name != second.name:
        return [first, second]
    by_model = [named_for_model(first), named_for_model(second)]
    both_consult = all(kind_of(player).model_use is not ModelUse.NEVER for player in by_model)
    if both_consult and by_model[0].name != by_model[1].name:
        return by_model
    return [
        replace(player, name=f"{player.name[:60]} {side}")
        for player, side in zip((first, second), SIDES, strict=True)
    ]


def _share_seed(seed: int) -> int:
    """Stores the seed that comparisons share, unless another process has just stored one. Returns the stored seed."""
    draft = SHARED_SEED.with_suffix(f".{secrets.token_hex(4)}")
    write_whole(draft, [f"{seed}\n"], secret=True)
    with contextlib.suppress(FileExistsError):
        os.link(draft, SHARED_SEED)
    draft.unlink()
    if (shared := read_seed(LEAGUES)) is None:
        raise Mistake(f"{SHARED_SEED} is damaged. Delete it, and later comparisons will draw new seeds")
    return shared


def stop_sharing_seed_of(comparison: Path) -> bool:
    """Deletes the seed file that comparisons share if this comparison used that seed. Returns whether it did so."""
    seed, parent = read_seed(comparison), comparison.resolve().parent
    is_shared = seed is not None and seed == read_seed(parent) and not has_database(parent)
    if is_shared:
        (parent / SHARED_SEED.name).unlink()
    return is_shared
