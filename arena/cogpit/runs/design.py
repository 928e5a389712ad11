"""A design says how one kind of run differs from the others: its players, its terms, and its groups of matches.

A `Design` is what the user asked for. Once the run has resolved the players, the design makes a `Plan` of the matches.
A new kind of run needs only `Design.occupants`, `Design.plan` and `Plan.groups`. The other methods have defaults.
"""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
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
    """The matches that a league, study or other run is to play. Making a plan changes nothing in the store."""

    def __init__(self, players: Players, entrants: Mapping[str, Player]) -> None:
        """Takes all `players`, and as `entrants` those that are being measured, by their key in a match's lineup."""
        self.players = players
        self.entrants = entrants

    @abstractmethod
    def groups(self) -> Iterable[Sequence[Job]]:
        """Yields groups of matches in the order of play. A group starts only if the budget is likely to cover it."""

    def counted_groups(self, seeds_begun: Collection[int]) -> Iterable[tuple[Sequence[Job], int]]:
        """Yields each group of matches with the number of groups that it stands for, which by default is 1.

        A large plan can let one group stand for all those on seeds that are not begun, so that a dry run is quick.
        """
        return ((group, 1) for group in self.groups())

    def is_wanted(self, job: Job) -> bool:
        """Returns whether that match should be played if it has no result. By default every match should."""
        return True

    def refusal(self, *, rules_have_changed: bool, may_replace: bool) -> str:
        """Returns why the stored run cannot be resumed, or "". A subclass overrides this to add checks of its own.

        `rules_have_changed` says that stored matches now simulate differently. `may_replace` is the --replace flag.
        """
        return ""

    def changes(self) -> list[str]:
        """Returns a sentence on each change that needs --replace. By default those are the entrants that changed."""
        return self.players.changes(self.entrants.values())

    def remedies(self, replacing: str) -> list[str]:
        """Returns advice on resuming after a change, such as "give --replace to ...". `replacing` completes it."""
        return [f"give --replace to {replacing}"]

    def record(self, state: State) -> None:  # noqa: B027 - many plans store nothing of their own
        """Adds this plan's own facts to the state, just before the run first saves it."""

    def overview(self) -> str:
        """Returns the sentence with which a dry run opens."""
        return ""

    def forecast_row(self, roster: Roster, lineup: tuple[str, ...]) -> dict[str, str]:
        """Returns, by column heading, the labels of the row that counts this lineup's matches in a dry run's table."""
        return {"players": ", ".join(sorted({roster.occupants[key].name for key in lineup}))}


P = TypeVar("P", bound=Plan)


@dataclass(frozen=True, kw_only=True)
class Design(ABC, Generic[P]):
    """What a league, study or other run is to play, before any player is started or anything is stored."""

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
    # Whether matches must begin in the plan's order, so that a change in a model's service falls on all alike.
    keeps_order: bool = False

    @abstractmethod
    def occupants(self) -> list[Occupant]:
        """Returns everyone who plays in the run, partners included."""

    @abstractmethod
    def plan(self, players: Players, store: Store) -> P:
        """Lays out the matches of those players. It may read the store, and must not change it."""

    def terms(self) -> Terms:
        """Returns the game, rules version, settings and limits. Stored matches count only while these are unchanged."""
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
        """Returns the design, which a subclass may update with what players said on connecting, such as names."""
        return self

    def new_seed(self, *, is_dry_run: bool) -> int:
        """Returns the seed for a new run that was given none."""
        return pick_seed(None)

    def others_on(self, seed: int, folder: Path) -> list[Path]:
        """Returns the folders of other runs on that seed, whose matches the run in `folder` may copy."""
        return []

    def has_other_wording_than(self, state: State) -> bool:
        """Returns False. A study overrides it to say whether the game's prompt text has changed since `state`."""
        return False

    def sample_game(self) -> Game[Any]:
        """Returns a new game with the design's settings and seed 0, for use as an example and not for scoring."""
        return self.game(0, self.settings)

    def inputs(self) -> set[Path]:
        """Returns the paths of the run's input files, such as prompts, which must not count as a bot's own files."""
        of_players = (path for occupant in self.occupants() for path in kind_of(occupant).inputs(occupant))
        paths = (self.file, os.environ.get("COGPIT_MODELS"), *of_players, *self.further_inputs)
        return {form for path in paths if path for form in (Path(path).absolute(), Path(path).resolve())}


def rated_settings(game: type[Game[Any]], values: Mapping[str, object], folder: Path = Path()) -> Settings:
    settings = read_settings(game, {"episode_timeout": 0, **values}, folder)
    if settings.episode_timeout:
        raise Mistake(
            "episode_timeout must be 0 in rated matches, because a player could otherwise stall to end a bad "
            "match early"
        )
    if game(0, settings).turn_seconds(False):
        raise Mistake("rated matches wait for every answer, so the clock cannot be live; use clock=lockstep")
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
    """Returns the occupant with that model. It is unchanged if `model_id` is empty or it never uses a model."""
    if not model_id or kind_of(occupant).model_use is ModelUse.NEVER:
        return occupant
    return with_models([occupant], [model_id])[0]
