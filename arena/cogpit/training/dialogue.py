"""Plays an episode in which some seats read prompts and write replies, just as prompt seats do in a match."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from cogpit.limits import require_choice
from cogpit.match.catalogue import Chat, chat_of
from cogpit.training.episode import Episode, Episodes, as_value_errors
from cogpit.training.rewards import earnings_for
from cogpit_player.players import model_text
from cogpit_referee.failures import Failure
from cogpit_referee.game import Action, asked_slots
from cogpit_referee.match.deciding import attempts_at, hint_after, read_reply
from cogpit_referee.match.loop import start_message

Info = dict[str, Any]


@dataclass
class TextOptions:
    """The options that both text environments take."""

    standing_orders: str
    fallback_penalty: float
    history: str

    def __post_init__(self) -> None:
        with as_value_errors():
            self.history = require_choice("history", self.history, ("whole", "new"))

    def check(self, episodes: Episodes) -> None:
        if not (isinstance(self.fallback_penalty, Real) and 0 <= float(self.fallback_penalty) < float("inf")):
            raise ValueError("fallback_penalty is subtracted from the reward, so it must be 0 or more")
        if len(self.standing_orders) > (cap := episodes.game.standing_orders_cap):
            raise ValueError(f"standing_orders can have at most {cap} characters in {episodes.game.name}")


class Dialogue:
    """One episode in which the given slots read prompts and reply in text, while baselines play the other slots.

    The default baseline answers those slots' asks that have no prompt, such as moves.
    """

    def __init__(
        self,
        episodes: Episodes,
        episode: Episode,
        slots: Sequence[int],
        terms: TextOptions,
        reward: str | None,
    ) -> None:
        self.episode = episode
        self._episodes = episodes
        self._slots = slots
        self._terms = terms
        self._starts = {slot: start_message(episode.game, slot) for slot in slots}
        self._earnings = earnings_for(reward, episodes, episode, slots)
        # The slots whose latest reply was rejected, and those that have fallen back at the current ask.
        self._rejected: set[int] = set()
        self._fallen_back: set[int] = set()
        self._planners = episodes.planners_in(episode, slots)
        # By slot, the actions and the failed attempts at the current ask. It is resolved once all have decided.
        self._decided: dict[int, Action] = {}
        self._failures: dict[int, list[Failure]] = {}
        # The seats that have been shown the rules.
        self._has_seen_rules: set[int] = set()
        self._play_until_asked()

    @property
    def asked(self) -> list[int]:
        """Returns the text-playing slots that still have to reply before the game can take its next step."""
        episode = self.episode
        if episode.is_over or not episode.kind.prompted:
            return []
        due = episode.game.due(episode.kind)
        return [slot for slot in self._slots if slot in due and slot not in self._decided]

    def take_replies(self, replies: Mapping[int, object]) -> dict[int, str]:
        """Reads a reply from each slot that is asked, and plays on to the next ask once all have decided.

        A bad reply is asked for again until the slot is out of attempts. Returns, by slot, why any then fell back.
        """
        game, kind, fallbacks = self.episode.game, self.episode.kind, {}
        texts = {slot: _text_of(replies[slot]) for slot in self.asked}
        outcomes = {slot: read_reply(game, kind, slot, model_text(text)) for slot, text in texts.items()}
        self._decided |= {
            slot: outcome for slot, outcome in outcomes.items() if not isinstance(outcome, Failure)
        }
        self._rejected = outcomes.keys() - self._decided.keys()
        for slot, outcome in outcomes.items():
            if isinstance(outcome, Failure):
                self._earnings.note_rejection(slot, self._decided)
                failures = self._failures.setdefault(slot, [])
                failures.append(outcome)
                if len(failures) < attempts_at(kind):
                    continue
                fallbacks[slot] = str(outcome.cause)
                self._fallen_back.add(slot)
                self._decided[slot] = game.fallback(kind, slot, outcome.cause)
            self._failures.pop(slot, None)
        self._play_until_asked()
        return fallbacks

    def pay(self, slot: int, *, fell_back: bool) -> float:
        """Returns the slot's reward for the replies that have just been taken."""
        is_fined = slot in self._rejected if self._earnings.judges_replies else fell_back
        gain = self._earnings.pay(slot, is_retrying=bool(self._failures))
        return gain - self._terms.fallback_penalty * is_fined

    def _play_until_asked(self) -> None:
        while not (self.episode.is_over or self.asked):
            self._resolve()

    def _resolve(self) -> None:
        """Steps the game with the actions already decided. Baselines decide for the other slots."""
        game, kind = self.episode.game, self.episode.kind
        due = asked_slots(game, kind, [*self._decided, *self._planners])
        actions = {slot: self._action(slot) for slot in due}
        self._earnings.note_decisions(actions, self._decided.keys() - self._fallen_back)
        self.episode.step(actions)
        self._decided, self._fallen_back = {}, set()

    def _action(self, slot: int) -> Action:
        if slot in self._decided:
            return self._decided[slot]
        return self._episodes.baseline_action(self.episode, slot, by_default=slot in self._slots)

    def observe(self, slot: int, fallback: str = "") -> tuple[str, Info]:
        """Returns the seat's observation and its info. `fallback` is the cause, if its last decision fell back."""
        game = self.episode.game
        hint = hint_after(self._failures[slot][-1]) if slot in self._failures else ""
        chat = self._chat(slot, hint)
        skips_rules = self._terms.history == "new" and slot in self._has_seen_rules
        self._has_seen_rules.add(slot)
        observation = chat.prompt if skips_rules else "\n\n".join(chat)
        standing = {"role": game.roles[slot], "turn": game.turn, "score": self.episode.scores[slot]}
        return observation, {**chat._asdict(), **standing, "hint": hint, "fallback": fallback}

    def _chat(self, slot: int, hint: str) -> Chat:
        game = self.episode.game
        if self.episode.is_over:
            prompt = ""
        elif self._terms.history == "whole":
            prompt = game.prompt_text(game.view(slot))
        else:
            prompt = game.news_text(game.view(slot)) if slot in self.asked and not hint else ""
        return chat_of(self._starts[slot], prompt, orders=self._terms.standing_orders.strip(), hint=hint)


def _text_of(reply: object) -> str:
    if not isinstance(reply, str):
        raise ValueError(f"an action must be the reply's text, not {type(reply).__name__}")
    return reply
