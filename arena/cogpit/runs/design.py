"""A design says how one kind of run differs from the others: its players, its terms, and its groups of matches.

A `Design` is what the user asked for. Once the run has resolved the players, the design makes a `Plan` of the matches.
A new kind of run needs only `Design.occupants`, `Design.plan` and `Plan.groups`. The other methods have defaults.
"""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from cogpit.engine import Job, Roster
from cogpit.match.plan import pick_seed, read_settings
from cogpit.players.connection import Greeting
from cogpit.players.kinds import ModelUse, SpecContext, kind_of
from cogpit.players.specs import Spec, read_spec, with_models
from cogpit.runs.players import Player, Players
from cogpit.store import State, Store, Terms
from cogpit_referee.clock import UNLIMITED, Allowance
from cogpit_referee.game import Game, Settings
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import NAME_CAP, Occupant


class Plan(ABC):
    """The matches that a run is to play. Making a plan changes nothing in the store."""

    def __init__(self, players: Players, entrants: Mapping[str, Player]) -> None:
        """`entrants` has, by key, the players that the run measures. Their partners need not be among them."""
        self.players = players
        self.entrants = entrants

    @abstractmethod
    def groups(self) -> Iterable[Sequence[Job]]:
        """Yields the matches in the order of play. A group is begun only if the money is likely to finish it."""

    def is_wanted(self, job: Job) -> bool:
        """Returns whether the run would play that match if it had no result. A run that stopped early wants no more."""
        return True

    def refusal(self, *, rules_have_changed: bool, may_replace: bool) -> str:
        """Returns a reason of this kind of run's own why the stored run cannot go on, or ""."""
        return ""

    def changes(self) -> list[str]:
        """Returns a sentence on each change that the user must confirm with --replace. By default, changed entrants."""
        return self.players.changes(self.entrants.values())

    def remedies(self, replacing: str) -> list[str]:
        """Returns the flags with which the user can go on after a change. `replacing` says what --replace would do."""
        return [f"give --replace to {replacing}"]

    def record(self, state: State) -> None:  # noqa: B027 - many plans store nothing of their own
        """Adds this plan's own facts to the state, just before the run first saves it."""

    def overview(self) -> str:
        """Returns the sentence with which a dry run opens."""
        return ""

    def forecast_row(self, roster: Roster, lineup: tuple[str, ...]) -> dict[str, str]:
        """Returns the cells, by heading, of the row in a dry run's table that counts the matches of that lineup."""
        return {"players": ", ".join(sorted({roster.occupants[key].name for key in lineup}))}


P = TypeVar("P", bound=Plan)


@dataclass(frozen=True, kw_only=True)
class Design(ABC, Generic[P]):
    """What a run is to play, before any player is started or anything is stored."""

    # What its folder holds, such as "league".
    kind: str
    game: type[Game[Any]]
    settings: Settings
    # The seed that the user gave, if any.
    seed: int | None = None
    # The file that describes the run, if any.
    file: Path | None = None
    # The files that Cogpit reads for the run, besides that file and the players' orders.
    further_inputs: frozenset[Path] = frozenset()
    allowance: Allowance = UNLIMITED
    reuse_players: bool = False
    # A practice run decides nothing, so a reused player may meet a seed twice.
    is_practice: bool = False
    # The names of the players that strangers have submitted.
    submitted: frozenset[str] = frozenset()
    # Whether a changed `python:` player is played anew without --replace, and one that has no files is so every time.
    replays_python_players: bool = False
    # Whether a player that is absent, or whose model cannot be called, stops the run before any match.
    needs_every_player: bool = False

    @abstractmethod
    def occupants(self) -> list[Occupant]:
        """Returns everyone who plays in the run, partners included."""

    @abstractmethod
    def plan(self, players: Players, store: Store) -> P:
        """Lays out the matches of those players. It may read the store, and must not change it."""

    def terms(self) -> Terms:
        """Returns the conditions that must stay the same for as long as the stored matches are to count."""
        seconds, dollars = (limit if limit < math.inf else None for limit in self.allowance)
        return Terms(
            game=self.game.name,
            rules_version=self.game.rules_version,
            settings=self.settings.model_dump(mode="json"),
            seconds_per_match=seconds,
            dollars_per_match=dollars,
        )

    def as_begun(self, store: Store) -> Self:
        """Returns the design with any choices that were fixed when the stored run began."""
        return self

    def after_greeting(self, greetings: Mapping[Occupant, Greeting]) -> Self:
        """Returns the design once its players have been greeted. It may give them other names."""
        return self

    def new_seed(self, *, is_dry_run: bool) -> int:
        """Returns the seed for a new run that was given none."""
        return pick_seed(None)

    def others_on(self, seed: int, folder: Path) -> list[Path]:
        """Returns the folders of other runs on that seed, whose matches the run in `folder` may copy."""
        return []

    def has_other_wording_than(self, state: State) -> bool:
        """Returns whether the stored run's prompts were worded otherwise, under settings other than `settings`."""
        return False

    def sample_game(self) -> Game[Any]:
        """Returns a new game on these settings, on a seed that is not among the rated ones."""
        return self.game(0, self.settings)

    def inputs(self) -> set[Path]:
        """Returns the files that Cogpit reads for the run. They are no part of any bot that lies beside them."""
        of_players = (path for occupant in self.occupants() for path in kind_of(occupant).inputs(occupant))
        paths = (self.file, os.environ.get("COGPIT_MODELS"), *of_players, *self.further_inputs)
        return {form for path in paths if path for form in (Path(path).absolute(), Path(path).resolve())}


def rated_settings(game: type[Game[Any]], values: Mapping[str, object], folder: Path = Path()) -> Settings:
    settings = read_settings(game, {"episode_timeout": 0, **values}, folder)
    if settings.episode_timeout:
        raise Mistake("episode_timeout must be 0 in rated matches, so that nobody can stall a bad one away")
    if game(0, settings).turn_seconds(False):
        raise Mistake("rated matches run in lockstep, so the clock cannot be live")
    return settings


def rated_occupant(spec: Spec, model: str | None, reading: SpecContext) -> Occupant:
    occupant = read_spec(spec, reading._replace(rated=True))
    kind = kind_of(occupant)
    if kind.person:
        raise Mistake("a person cannot play rated matches")
    return replace(
        with_model(occupant, model), name=(occupant.name or kind.default_name(occupant))[:NAME_CAP]
    )


def with_model(occupant: Occupant, model_id: str | None) -> Occupant:
    """Returns the occupant with that model. A player that never consults a model stays as it is."""
    if not model_id or kind_of(occupant).model_use is ModelUse.NEVER:
        return occupant
    return with_models([occupant], [model_id])[0]
