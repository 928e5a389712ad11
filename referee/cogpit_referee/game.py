"""The classes with which a game is written: `Game` and `AskKind`.

A game must be pure. It does no input or output, reads no clock, and takes all its randomness from `draws`.
"""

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
    """One kind of decision in a game, such as a move. An ask is a request to one seat for one decision.

    Attributes:
        name: The name of this kind, which players and replays see.
        action: The protobuf message with which a baseline or a bot answers.
        timeout: The name of the setting that gives the seconds allowed for each attempt.
        retried: Whether a player gets a second attempt after an unusable reply.
        prompted: Whether a seat that uses a model is sent turn text for this kind of decision.
        advisory: If true, only seats that use a model or set `takes_plans` are asked, and a live clock does not
            wait for their answers. The choice of a job in a plan turn is an example.
        private: The fields of the action that are left out of the replay. `Game.state` must not depend on them.
        idle: The action of a person who has pressed nothing, on a live clock.
    """

    name: str
    action: type[Message]
    timeout: str = "reply_timeout"
    retried: bool = True
    prompted: bool = True
    advisory: bool = False
    private: tuple[str, ...] = ()
    idle: Action | None = None


class Game(ABC, Generic[S]):
    """The base class of a game. The class attributes describe the game, and an instance is the state of one match.

    Register the subclass as an entry point in the group `cogpit.games`. A match is made with `Game(seed, settings)`.
    An instance has `seed`, `settings`, `slots`, the number of the current `turn` (from 0), and each slot's role and
    alias in `roles` and `aliases`.

    A panel is a fixed set of partners (baselines in the other seats) and settings on which players are measured. Its
    references are the baselines that a league rates beside the entrants, to give the scores a scale.

    Attributes:
        name: The name by which users choose the game.
        about: One sentence on the game, for `cogpit games`.
        rules_version: Raise this number whenever the game's behaviour changes, but never for a refactoring.
        settings_type: The game's subclass of Settings.
        role_names: The role of each seat. The seed decides which slot gets which role.
        kinds: The kinds of decision. Each turn asks for them and resolves them in this sequence.
        turn_name: What the game calls a turn, such as "week".
        first_turn: The number that the turn text gives to the first turn. Logs, pages and explanations use it too.
        score_decimals: How many decimals are shown for a score, a mean of scores or a difference of scores.
        scores_are_counts: Whether a seat's score in one match is a whole count, which is shown without decimals.
        rules_for_programs: Text that a JSON-lines bot gets after the rules text. Set it if bots make other kinds of
            decision than models do.
        standing_orders_cap: The most characters that a user's prompt may have.
        trial_settings: The settings for a short match, such as `cogpit check` plays.
        partners: The partners of the classic panel. If it is empty, the default baseline is the only partner.
        references: The references of the classic panel. If it is empty, every baseline is a reference.
        wide_partners: The partners of the optional wide panel, which should be more varied.
        wide_references: The references of the wide panel. If it is empty, every baseline is a reference.
        wide_settings: The settings of the wide panel, which should draw more from the seed.
        talk_partners: The partners of the optional talk panel, which listen, speak and sometimes lie.
        talk_references: The references of the talk panel.
        talk_settings: The settings of the talk panel.
        improving_panel: The panel that `cogpit improve` uses. The default is the wide panel, if the game has one.
        league_summary: The names of the numbers in `summary` that a league shows beside the score.
        costs_in_summary: The names of the numbers in `summary` for which lower is better.
        explained_against: The baseline with which `cogpit explain` compares each decision. "" means the default
            baseline. None means that the game is too chaotic to measure what a single decision cost.
    """

    name: ClassVar[str]
    about: ClassVar[str]
    rules_version: ClassVar[int]
    settings_type: ClassVar[type[Settings]]
    role_names: ClassVar[tuple[str, ...]]
    kinds: ClassVar[tuple[AskKind, ...]]
    turn_name: ClassVar[str] = "turn"
    first_turn: ClassVar[int] = 0
    score_decimals: ClassVar[int] = 2
    scores_are_counts: ClassVar[bool] = False
    rules_for_programs: ClassVar[str] = ""
    standing_orders_cap: ClassVar[int] = 4000
    trial_settings: ClassVar[Mapping[str, object]] = {}
    partners: ClassVar[tuple[str, ...]] = ()
    references: ClassVar[tuple[str, ...]] = ()
    wide_partners: ClassVar[tuple[str, ...]] = ()
    wide_references: ClassVar[tuple[str, ...]] = ()
    wide_settings: ClassVar[Mapping[str, object]] = {}
    talk_partners: ClassVar[tuple[str, ...]] = ()
    talk_references: ClassVar[tuple[str, ...]] = ()
    talk_settings: ClassVar[Mapping[str, object]] = {}
    improving_panel: ClassVar[str] = ""
    league_summary: ClassVar[tuple[str, ...]] = ()
    costs_in_summary: ClassVar[tuple[str, ...]] = ()
    explained_against: ClassVar[str | None] = ""

    def __init__(self, seed: int, settings: S) -> None:
        self.seed = seed
        self.settings = settings
        self.slots = range(len(self.role_names))
        self.roles = draws.shuffled(seed, "roles", self.role_names)
        label = f"aliases {settings.alias_draw}" if settings.alias_draw else "aliases"
        self.aliases = draws.shuffled(seed, label, ALIASES)[: len(self.roles)]
        self.turn = 0
        # The name of the baseline that makes the fallback decisions, or "" for the default baseline.
        self.stand_in = ""
        # A simulation that reads no events sets this to False. `resolve` may then save the time of making them.
        self.needs_events = True

    @property
    @abstractmethod
    def turns(self) -> int:
        """The number of turns in a whole match."""

    @abstractmethod
    def public_settings(self, slot: int) -> Message:
        """Returns the game's Settings message, with only the settings that this seat may know."""

    @abstractmethod
    def view(self, slot: int) -> Message:
        """Returns a new View message with everything that this seat may know now.

        Build the message field by field, so that nothing hidden is copied into it by accident.
        """

    @staticmethod
    @abstractmethod
    def rules_text(settings: Any, role: str) -> str:
        """Returns the rules text that a model in this role is sent.

        `settings` is the message from `public_settings`, so the text cannot reveal a hidden setting.
        """

    @staticmethod
    @abstractmethod
    def prompt_text(view: Any) -> str:
        """Returns the turn text: what a model is sent for one decision, made only from the seat's view."""

    @classmethod
    def news_text(cls, view: Any) -> str:
        """Returns the turn text without what the seat's earlier turn texts and replies already said.

        Training environments use it with `history="new"`. The default is the whole turn text.
        """
        return cls.prompt_text(view)

    def reply_fields(self, kind: AskKind, slot: int) -> ReplyFields:
        """Returns a description of each field of this seat's reply, by name.

        Cogpit turns it into a JSON schema that a model's server can enforce. By default, no schema is sent.
        """
        return {}

    @abstractmethod
    def accept(self, kind: AskKind, slot: int, fields: Fields) -> Action:
        """Checks the fields of a reply, and returns the action as a dict of plain JSON.

        Raise Illegal with a hint for the player if the reply breaks the rules. This method must not change the game.
        Given an action that it returned earlier, it must return the same action.
        """

    @abstractmethod
    def resolve(self, kind: AskKind, actions: Mapping[int, Action]) -> list[Event]:
        """Applies the accepted actions, which are given by slot, in turn number `self.turn`.

        Returns the events for the replay. Each event is a dict of plain JSON with a "type".
        """

    @abstractmethod
    def scores(self) -> list[float]:
        """Returns each slot's score so far. Higher is better."""

    @abstractmethod
    def state(self) -> object:
        """Returns the state of the match as plain JSON. The replay records its hash, which `cogpit verify` checks."""

    @classmethod
    def deck(cls, settings: S) -> draws.Deck | None:
        """Returns a Deck of the settings that the game will `pin`, if a run should cover their values evenly.

        The deck may have at most 40 combinations. With None, which is the default, they are left to chance.
        """
        return None

    @classmethod
    def yardsticks(cls, settings: S) -> tuple[str, ...]:
        """Returns the baselines that may replace `explained_against`, under settings that it may not suit.

        Cogpit plays a whole team of each, and uses the baseline whose team scores best. By default there are none.
        """
        return ()

    @classmethod
    def score_range(cls, settings: S) -> tuple[float, float]:
        """Returns the lowest and the highest score that a seat can get. Reports keep their intervals within these."""
        return -math.inf, math.inf

    @classmethod
    def range_of(cls, figure: str, settings: S) -> tuple[float, float]:
        """Returns the lowest and the highest value of a named number in `summary`, `stats` or the table `turns`."""
        return -math.inf, math.inf

    @classmethod
    def named_turn(cls, turn: int) -> str:
        """Returns the name of a replay's turn as the turn text counts it, such as "week 3"."""
        return f"{cls.turn_name} {turn + cls.first_turn}"

    @property
    def tells_turns(self) -> bool:
        """Whether a seat's page may show how many turns there are."""
        return True

    def opening(self) -> list[Event]:
        """Returns the events that a spectator sees before the first turn."""
        return []

    def summary(self) -> dict[str, Any]:
        """Returns named results of the whole match, as plain JSON. They are stored beside the scores."""
        return {}

    def stats(self, slot: int) -> dict[str, Any]:
        """Returns named results of one seat, as plain JSON. They are stored beside that seat's score."""
        return {}

    def due(self, kind: AskKind) -> Sequence[int]:
        """Returns the slots that make this kind of decision in the current turn. By default, all of them do."""
        return self.slots

    def turn_seconds(self, lively: bool) -> float:
        """Returns the seconds that a turn lasts on a live clock, or 0 to wait for every answer (lockstep).

        `lively` is true if a person or a model plays in the match.
        """
        return 0

    def use_stand_in(self, name: str) -> None:
        """Makes the named baseline take every fallback decision, instead of the default baseline."""
        self.stand_in = name

    def fallback(self, kind: AskKind, slot: int, cause: Cause) -> Action:
        """Returns a seat's action when its player gave no usable answer. By default, a baseline decides."""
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

        This is an optional shortcut, and it must not change the game. If it returns None, as it does by default,
        Cogpit plays a copy of the match instead.
        """
        return None

    def pin(self, name: str, low: int, high: int) -> int:
        """Returns the value of the named setting.

        If the setting is None, a value from `low` to `high` is first drawn from the seed and stored in the settings.
        """
        if getattr(self.settings, name) is None:
            self.settings = self.settings.model_copy(update={name: draws.integer(self.seed, name, low, high)})
        return int(getattr(self.settings, name))

    def step(self, kind: AskKind, actions: Mapping[int, Action]) -> list[Event]:
        """Calls `resolve` and returns its events. After the last kind in `kinds`, it also starts the next turn."""
        events = self.resolve(kind, actions)
        if kind is self.kinds[-1]:
            self.turn += 1
        return events


def asked_slots(game: Game[Any], kind: AskKind, planners: Collection[int]) -> Sequence[int]:
    """Returns the slots that get this kind of ask now. An advisory ask goes only to the slots in `planners`."""
    return [slot for slot in game.due(kind) if slot in planners] if kind.advisory else game.due(kind)


def advance(game: Game[Any], after: AskKind | None = None, planners: Collection[int] = ()) -> AskKind | None:
    """Returns the next kind of ask for which a player without a model is due, or None at the end of the match.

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
