"""Defines a job (one match to play), the roster that jobs share, their likely cost, and a run's hooks into them."""

import itertools
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from cogpit.match.simulate import play_fallbacks
from cogpit.players.connection import Access, users_by_model
from cogpit.players.kinds import ModelUse, SeatKind, kind_of
from cogpit.store import Scheduled
from cogpit_referee import draws
from cogpit_referee.clock import UNLIMITED, Allowance, has_hurried_asks
from cogpit_referee.draws import Deck
from cogpit_referee.game import Game
from cogpit_referee.match.loop import start_message
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Model, Tokens
from cogpit_referee.registry import find_game
from cogpit_referee.replay.formats import Results
from cogpit_referee.seats.seat import Occupant
from cogpit_referee.settings import Settings

CHARACTERS_PER_TOKEN = 3
REPLY_TOKENS = 100
THINKING_TOKENS = 800

_roster_numbers = itertools.count()


class SeatWork(NamedTuple):
    """How many model calls, characters of prompt and decisions one seat has in a match."""

    # The mean number of a seat's model calls, and of the characters in all of them, not counting its standing orders.
    calls: float
    characters: float
    # The largest number of decisions by which any seat is judged.
    most_decisions: int


# A cache for `seat_work`, by game and settings, because playing a sample match can take seconds.
_rehearsed: dict[tuple[str, str], SeatWork] = {}


def seat_work(game: Game[Any]) -> SeatWork:
    """Returns a seat's model calls and prompt sizes in a match. Unless cached, it plays `game` out to measure them."""
    terms = game.name, game.settings.model_dump_json()
    if terms not in _rehearsed:
        _rehearsed[terms] = _rehearse(game)
    return _rehearsed[terms]


def _rehearse(game: Game[Any]) -> SeatWork:
    rules = [len(start_message(game, slot).rules) for slot in game.slots]
    advised = any(kind.advisory for kind in game.kinds)
    sizes: list[int] = []
    decisions: Counter[int] = Counter()
    for kind in play_fallbacks(game):
        if kind.prompted:
            sizes += [rules[slot] + len(game.prompt_text(game.view(slot))) for slot in game.due(kind)]
        if kind.advisory == advised:
            decisions.update(game.due(kind))
    seats = len(game.slots)
    return SeatWork(len(sizes) / seats, sum(sizes) / seats, max(decisions.values(), default=0))


def likely_cost(game: Game[Any], occupant: Occupant, access: Access) -> float | None:
    """Estimates a prompt player's dollars per match, or None if its model has no price. Other players cost 0."""
    if kind_of(occupant).model_use is not ModelUse.ALWAYS:
        return 0.0
    model, work = access.models[occupant.model_id], seat_work(game)
    options = model.options
    thinks = options.get("thinking") != {"type": "disabled"} and options.get("reasoning_effort") != "none"
    sent = (work.characters / max(1, work.calls) + len(occupant.standing_orders)) / CHARACTERS_PER_TOKEN
    received = REPLY_TOKENS + THINKING_TOKENS if thinks else REPLY_TOKENS
    one_call = model.cost(Tokens(round(sent), received))
    return None if one_call is None else work.calls * one_call


def match_seed(run_seed: int, index: int, deck: Deck | None = None) -> int:
    """Returns the seed of match number `index`, derived from `run_seed`.

    A deck lists the scenarios that a seed can draw. With one, successive indexes go through them in a shuffled order.
    """
    labels = (f"match {index} draw {count}" if count else f"match {index}" for count in itertools.count())
    seeds = (draws.integer(run_seed, label, 0, 2**draws.SEED_BITS - 1) for label in labels)
    if deck is None:
        return next(seeds)
    cards = draws.shuffled(run_seed, "deck", deck.cards)
    return next(seed for seed in seeds if deck.card_of(seed) == cards[index % len(cards)])


@dataclass(frozen=True, kw_only=True, eq=False)
class Roster:
    """What a set of matches share: a game with its settings, the seed that theirs derive from, and the players."""

    game: str
    rules_version: int
    settings: Settings
    seed: int
    # If there is one, the matches' seeds are chosen to draw each of its cards in turn.
    deck: Deck | None = None
    occupants: Mapping[str, Occupant]
    # By key, what each player's value stood for when the run began, such as the digest of an image's content.
    resolved: Mapping[str, str]
    # By key, the digest that each source file of a program had then.
    sources: Mapping[str, Mapping[Path, str]] = field(default_factory=dict)
    model_users: Collection[str]
    access: Access
    allowance: Allowance = UNLIMITED
    # A worker is sent each roster once, and later calls refer to it by this number.
    number: int = field(default_factory=_roster_numbers.__next__)

    def seed_of(self, index: int) -> int:
        return match_seed(self.seed, index, self.deck)

    def sample_game(self) -> Game[Any]:
        """Returns a new game with the roster's settings on seed 0, for looking at and not for scoring."""
        return find_game(self.game)(0, self.settings)

    @cached_property
    def settings_text(self) -> str:
        return self.settings.model_dump_json()

    @cached_property
    def turns(self) -> int:
        return self.sample_game().turns

    @cached_property
    def seat_work(self) -> SeatWork:
        return seat_work(self.sample_game())

    @cached_property
    def is_hurried(self) -> bool:
        """Returns whether the game gives players only a short time for some of their decisions."""
        return has_hurried_asks(self.sample_game())

    @cached_property
    def needs_quiet_cores(self) -> bool:
        """Returns whether the game has short timeouts and some player is a separate program that could miss them."""
        return self.is_hurried and any(kind_of(occupant).outside for occupant in self.occupants.values())

    def model_of(self, key: str) -> Model:
        return self.access.models[self.occupants[key].model_id]

    def seat_cost(self, occupant: Occupant) -> float:
        """Estimates that player's model cost per match in dollars. It is 0 unless it is a prompt with a price."""
        return likely_cost(self.sample_game(), occupant, self.access) or 0

    def users_by_model(self) -> dict[str, str]:
        return users_by_model(player for key, player in self.occupants.items() if key in self.model_users)

    def for_a_cluster(self, keys: Collection[str]) -> Self:
        """Returns a copy of the roster to send to a cluster. It has only those players, and no access to models."""
        return replace(self, occupants={key: self.occupants[key] for key in keys}, access=Access())


class Job(NamedTuple):
    """One match to play."""

    roster: Roster
    seed_index: int
    # By slot, the players' keys.
    lineup: tuple[str, ...]
    # Only a study sets these two. `Scheduled` explains them.
    variant: str = ""
    repeat: int = 0

    @property
    def scheduled(self) -> Scheduled:
        return Scheduled(self.seed_index, self.lineup, self.variant, self.repeat)

    @property
    def match(self) -> str:
        return self.scheduled.match

    @property
    def occupants(self) -> list[Occupant]:
        return [self.roster.occupants[key] for key in self.lineup]

    @property
    def kinds(self) -> set[SeatKind]:
        return set(map(kind_of, self.occupants))

    @property
    def models(self) -> list[Model]:
        """Returns the model of each seat that consults one, so a model may be listed more than once."""
        return [self.roster.model_of(key) for key in self.lineup if key in self.roster.model_users]

    @property
    def has_trusted(self) -> bool:
        return any(kind.trusted for kind in self.kinds)

    @property
    def has_outside(self) -> bool:
        return any(kind.outside for kind in self.kinds)

    @property
    def launches(self) -> bool:
        """Returns whether Cogpit starts a process or a container for any player of this match."""
        return any(kind.outside and not kind.stays_up for kind in self.kinds)

    @property
    def is_quick(self) -> bool:
        """Returns whether the match waits for nothing: no player calls a model or runs as a separate program."""
        return not (self.models or self.has_outside)

    @property
    def can_travel(self) -> bool:
        """Returns whether a cluster can play the match: all players are baselines or images, and call no model."""
        return not self.models and all(kind.travels for kind in self.kinds)

    def new_game(self) -> Game[Any]:
        roster, game = self.roster, find_game(self.roster.game)
        if game.rules_version != roster.rules_version:
            raise Mistake(
                f"a worker has another version of the rules of {game.name}; install the same Cogpit everywhere"
            )
        settings = roster.settings
        if self.repeat:
            settings = settings.model_copy(update={"alias_draw": self.repeat})
        return game(roster.seed_of(self.seed_index), settings)


class Waste(NamedTuple):
    """Why a player's first match was wasted (its model's replies were cut off or late), its cost, and the remedy."""

    # The reason completes a sentence that begins with the player's name.
    reason: str
    cost: str
    remedy: str

    def message(self, name: str, folder: Path) -> str:
        return (
            f"{name!r} {self.reason}, which used {self.cost}. {self.remedy}, and run this again. See {folder}"
        )


class Supervisor:
    """Hooks that are told how matches go, and can drop players from further play. This base class drops nobody."""

    def is_on_probation(self, key: str) -> bool:
        """Returns whether that model-using player must play one match at a time until its replies prove usable."""
        return True

    def gives_up_on(self, key: str, waste: Waste) -> bool:
        """Drops a player whose first match was wasted and returns True, or returns False to stop the whole run."""
        return False

    def leaves_out(self, job: Job) -> bool:
        """Returns whether to skip that job, which has no result yet."""
        return False

    def begins(self, job: Job) -> None:
        """Notes that the job is about to be played. A job that is retried is noted again."""

    def fell_back(self, job: Job, slot: int) -> Collection[str]:
        """Notes that a model's decision fell back in a running match. Returns the keys of any players to drop."""
        return ()

    def finished(self, job: Job, results: Results, *, just_played: bool) -> Collection[str]:
        """Notes that the job has a result. Returns the keys of any players to drop because of it."""
        return ()


class Need(Enum):
    """The kind of resource that a batch of matches takes up while it is played, such as a core or model calls."""

    CLUSTER = auto()
    # A core, briefly. Two such batches share a worker, so that it is never idle between batches.
    HALF_A_CORE = auto()
    CORE = auto()
    # A share of its models' limit on calls in flight. MODEL_AND_PROGRAMS takes processes or containers too.
    MODEL = auto()
    MODEL_AND_PROGRAMS = auto()
