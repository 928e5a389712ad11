"""What a game must provide. A game is pure: it has no I/O, clock or global randomness."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

from google.protobuf.message import Message

from cogpit_baselines.registry import baseline, taking_kind
from cogpit_proto.games.speech import ALIASES
from cogpit_referee import draws
from cogpit_referee.failures import Cause
from cogpit_referee.replies import Fields, Illegal, fields_of
from cogpit_referee.reply_fields import ReplyFields
from cogpit_referee.settings import Settings

__all__ = ["Action", "AskKind", "Event", "Fields", "Game", "Illegal", "Settings"]

# Both are plain JSON, as the replay records them. An event has a "type".
Action = dict[str, Any]
Event = dict[str, Any]
# A baseline as a simulation calls it. It takes a view and the name of the kind of ask, and returns an action.
Decide = Callable[[Any, str], Message]

S = TypeVar("S", bound=Settings)


@dataclass(frozen=True, eq=False, kw_only=True)
class AskKind:
    """One kind of decision that a game asks of its seats."""

    name: str
    # The message with which a scripted or custom player answers.
    action: type[Message]
    # The setting that holds the seconds allowed.
    timeout: str = "reply_timeout"
    retried: bool = True
    # A seat that consults a model is sent prompt text with it.
    prompted: bool = True
    # It goes only to seats that consult a model or say that they take plans, and a live clock does not wait for it.
    advisory: bool = False
    # Fields of the action that never reach the replay, and that the state hash must not cover.
    private: tuple[str, ...] = ()
    # What a person who has pressed nothing does on a live clock.
    idle: Action | None = None


class Game(ABC, Generic[S]):
    """The class declares a game's facts. An instance is the state of one match."""

    name: ClassVar[str]
    about: ClassVar[str]
    # Goes up when behaviour changes, never for a refactor.
    rules_version: ClassVar[int]
    settings_type: ClassVar[type[Settings]]
    # One for each seat. They are dealt to the slots by the seed.
    role_names: ClassVar[tuple[str, ...]]
    # A turn asks and resolves each of them, in this order.
    kinds: ClassVar[tuple[AskKind, ...]]
    turn_name: ClassVar[str] = "turn"
    # What its prompts call the replay's turn 0. Logs, pages and explanations count from there too.
    first_turn: ClassVar[int] = 0
    # A score, a mean of scores or a difference of scores is always shown with so many decimals.
    score_decimals: ClassVar[int] = 2
    # Whether a seat's score in one match is a whole count, which is then shown without decimals.
    scores_are_counts: ClassVar[bool] = False
    # What a JSON-lines program is told after the rules text, if that describes other asks than it gets.
    rules_for_programs: ClassVar[str] = ""
    standing_orders_cap: ClassVar[int] = 4000
    # Settings for a short match, as `cogpit check` plays.
    trial_settings: ClassVar[Mapping[str, object]] = {}
    # The baselines among which a league measures a player; by default, the default one.
    partners: ClassVar[tuple[str, ...]] = ()
    # Those that it rates beside the entrants, for scale; by default, all.
    references: ClassVar[tuple[str, ...]] = ()
    # The wide panel, if the game has one: more varied partners, and settings that draw more from the seed.
    wide_partners: ClassVar[tuple[str, ...]] = ()
    # Those that it rates for scale; by default, all.
    wide_references: ClassVar[tuple[str, ...]] = ()
    wide_settings: ClassVar[Mapping[str, object]] = {}
    # The talk panel, if the game has one: partners that listen, speak and sometimes lie.
    talk_partners: ClassVar[tuple[str, ...]] = ()
    talk_references: ClassVar[tuple[str, ...]] = ()
    talk_settings: ClassVar[Mapping[str, object]] = {}
    # The panel that a new `improve` uses. By default it is the wide one, if the game has that.
    improving_panel: ClassVar[str] = ""
    # The figures of the summary that a league shows beside the score.
    league_summary: ClassVar[tuple[str, ...]] = ()
    # The figures of the summary of which less is better.
    costs_in_summary: ClassVar[tuple[str, ...]] = ()
    # The baseline against which `explain` measures each decision; by default, the default one.
    # None says that the game is too chaotic for a loss to be put on one decision.
    explained_against: ClassVar[str | None] = ""

    def __init__(self, seed: int, settings: S) -> None:
        self.seed = seed
        self.settings = settings
        self.slots = range(len(self.role_names))
        self.roles = draws.shuffled(seed, "roles", self.role_names)
        label = f"aliases {settings.alias_draw}" if settings.alias_draw else "aliases"
        self.aliases = draws.shuffled(seed, label, ALIASES)[: len(self.roles)]
        self.turn = 0
        # The baseline that plays a seat's fallbacks, where that is not the default one.
        self.stand_in = ""
        # A simulation that reads no events sets this to False. `resolve` may then save the time of making them.
        self.needs_events = True

    @property
    @abstractmethod
    def turns(self) -> int:
        """How many turns a whole match has."""

    @abstractmethod
    def public_settings(self, slot: int) -> Message: ...

    @abstractmethod
    def view(self, slot: int) -> Message:
        """A new message, built field by field from what that seat may know."""

    @staticmethod
    @abstractmethod
    def rules_text(settings: Any, role: str) -> str:
        """The rules for a model. It is given only the public settings, so it cannot leak."""

    @staticmethod
    @abstractmethod
    def prompt_text(view: Any) -> str: ...

    @classmethod
    def news_text(cls, view: Any) -> str:
        """For a conversation that has all the seat's earlier prompts and replies: the prompt, less what those hold."""
        return cls.prompt_text(view)

    def reply_fields(self, kind: AskKind, slot: int) -> ReplyFields:
        """The fields of that seat's reply, from which a model's server is given a schema. With none, it gets none."""
        return {}

    @abstractmethod
    def accept(self, kind: AskKind, slot: int, fields: Fields) -> Action:
        """The action that the fields amount to, or Illegal. It changes nothing."""

    @abstractmethod
    def resolve(self, kind: AskKind, actions: Mapping[int, Action]) -> list[Event]:
        """Applies the actions, given by slot, of turn number `self.turn`."""

    @abstractmethod
    def scores(self) -> list[float]:
        """By slot, so far. Higher is better."""

    @abstractmethod
    def state(self) -> object:
        """Plain JSON, for the replay's hash."""

    @classmethod
    def deck(cls, settings: S) -> draws.Deck | None:
        """The settings that it will `pin`, if a run should deal their values in turn. There may be 40 ways at most."""
        return None

    @classmethod
    def yardsticks(cls, settings: S) -> tuple[str, ...]:
        """For settings that `explained_against` may not suit: the baselines whose best team stands in its place."""
        return ()

    @classmethod
    def score_range(cls, settings: S) -> tuple[float, float]:
        """The least and the most that a seat can score. No interval of a score is shown to go beyond them."""
        return -math.inf, math.inf

    @classmethod
    def range_of(cls, figure: str, settings: S) -> tuple[float, float]:
        """Returns the least and the most that a figure of the summary, the stats or the table `turns` can be."""
        return -math.inf, math.inf

    @classmethod
    def named_turn(cls, turn: int) -> str:
        """A turn of the replay, as the game's prompts count it."""
        return f"{cls.turn_name} {turn + cls.first_turn}"

    @property
    def tells_turns(self) -> bool:
        """Whether a seat's page may show how many turns there are."""
        return True

    def opening(self) -> list[Event]:
        """What a spectator sees before the first turn."""
        return []

    def summary(self) -> dict[str, Any]:
        return {}

    def stats(self, slot: int) -> dict[str, Any]:
        return {}

    def due(self, kind: AskKind) -> Sequence[int]:
        """The slots that are asked for this kind in this turn."""
        return self.slots

    def turn_seconds(self, lively: bool) -> float:
        """The pace of a live clock, or 0 for lockstep. It is lively when a person or a model plays."""
        return 0

    def use_stand_in(self, name: str) -> None:
        """Has the baseline of that name play every fallback, in place of the default one."""
        self.stand_in = name

    def fallback(self, kind: AskKind, slot: int, cause: Cause) -> Action:
        """What a seat does when its player has failed."""
        return self.baseline_action(taking_kind(baseline(self.name, self.stand_in)), kind, slot)

    def baseline_action(self, policy: Decide, kind: AskKind, slot: int) -> Action:
        """Returns the action that the baseline takes in that seat now."""
        return self.accept(kind, slot, fields_of(policy(self.view(slot), kind.name)))

    def playable_copy(self) -> Self:
        """Returns a copy of the match, which can be played on without changing this one."""
        return copy.deepcopy(self)

    def scores_if(
        self, actions: Mapping[int, Action], policies: Sequence[Decide], turns: int
    ) -> list[float] | None:
        """Returns the scores after `turns` turns, if those actions are taken now and the baselines play from then on.

        It is a shortcut that changes nothing. With None, which is the default, a copy of the match is played instead.
        """
        return None

    def pin(self, name: str, low: int, high: int) -> int:
        """The setting of that name. If it is None, it is drawn from the seed and recorded."""
        if getattr(self.settings, name) is None:
            self.settings = self.settings.model_copy(update={name: draws.integer(self.seed, name, low, high)})
        return int(getattr(self.settings, name))

    def step(self, kind: AskKind, actions: Mapping[int, Action]) -> list[Event]:
        """Resolves one kind of ask. The last kind ends the turn."""
        events = self.resolve(kind, actions)
        if kind is self.kinds[-1]:
            self.turn += 1
        return events


def asked_slots(game: Game[Any], kind: AskKind, planners: Collection[int]) -> Sequence[int]:
    """The slots that get this kind of ask now. An advisory one goes only to those among `planners`."""
    return [slot for slot in game.due(kind) if slot in planners] if kind.advisory else game.due(kind)


def advance(game: Game[Any], after: AskKind | None = None, planners: Collection[int] = ()) -> AskKind | None:
    """The next kind of ask for which a player without a model is due, or None at the end of the match.

    `after` is the kind that was last resolved. Those in between are resolved with no actions.
    `planners` are the slots whose players take advisory asks although they have no model.
    """
    place = game.kinds.index(after) + 1 if after else 0
    while game.turn < game.turns:
        kind = game.kinds[place % len(game.kinds)]
        if asked_slots(game, kind, planners):
            return kind
        game.step(kind, {})
        place += 1
    return None
