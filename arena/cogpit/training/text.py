"""One seat among baselines, as a Gymnasium environment in which a language model reads and writes text."""

from collections.abc import Mapping
from typing import NoReturn

import gymnasium
from gymnasium import spaces
from gymnasium.error import CustomSpaceError
from gymnasium.vector.utils import create_shared_memory

from cogpit.limits import require_choice
from cogpit.players.specs import require_role
from cogpit.training.dialogue import Dialogue, Info, TextOptions
from cogpit.training.episode import (
    ADVANTAGE,
    OWN,
    TEAM,
    Baselines,
    Earnings,
    Episodes,
    as_value_errors,
    reference_for,
    value_under_reference,
)
from cogpit_referee import draws


class AnyText(spaces.Text):
    """A Gymnasium space that contains every string, since a model may write anything. Its samples are short."""

    def __init__(self) -> None:
        super().__init__(max_length=64, min_length=0)

    def contains(self, x: object) -> bool:
        return isinstance(x, str)


@create_shared_memory.register(AnyText)
def _refuse_shared_memory(space: AnyText, *_: object, **__: object) -> NoReturn:
    """Raises CustomSpaceError, which makes Gymnasium's AsyncVectorEnv tell its user to turn shared memory off."""
    raise CustomSpaceError("text of any length does not fit shared memory; give shared_memory=False")


class TextEnvironment(gymnasium.Env[str, str]):
    """A Gymnasium environment in which one seat reads prompts and replies. A step is one attempt at a decision."""

    def __init__(
        self,
        game: str,
        slot: int | None,
        role: str | None,
        baselines: Baselines,
        settings: Mapping[str, object],
        reward: str,
        terms: TextOptions,
    ) -> None:
        with as_value_errors():
            self._reward = reward = require_choice("reward", reward, (OWN, TEAM, ADVANTAGE))
        self._episodes = episodes = Episodes(game, baselines, settings, reward)
        terms.check(episodes)
        if role is not None and slot is not None:
            raise ValueError("give slot or role, not both")
        with as_value_errors():
            self._role = None if role is None else require_role(episodes.game, role or " ")
        self._slot = 0 if slot is None else slot
        slots = range(len(episodes.game.role_names))
        others = set(slots) if self._role else set(slots) - {self._slot}
        if (
            type(self._slot) is not int
            or self._slot not in slots
            or not {key for key in baselines if isinstance(key, int)} <= others
        ):
            raise ValueError(f"slot must be from 0 to {slots[-1]}, and baselines may fill only the others")
        self.observation_space, self.action_space = AnyText(), AnyText()
        self._reference = reference_for(episodes) if reward == ADVANTAGE else ""
        self._terms = terms
        self._dialogue: Dialogue | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        super().reset(seed=seed)
        episode = self._episodes.start(seed)
        if self._role:
            game = episode.game
            seats = [slot for slot in game.slots if game.roles[slot] == self._role]
            self._slot = seats[draws.integer(game.seed, "trained seat", 0, len(seats) - 1)]
        self._dialogue = Dialogue(self._episodes, episode, [self._slot], self._terms)
        self._earnings = Earnings(self._reward)
        return self._dialogue.observe(self._slot)

    def step(self, action: str) -> tuple[str, float, bool, bool, Info]:
        dialogue = self._dialogue
        if dialogue is None or dialogue.episode.is_over:
            raise RuntimeError("there is no episode under way; call reset")
        before = self._value(dialogue)
        fallback = dialogue.take_replies({self._slot: action}).get(self._slot, "")
        if dialogue.is_retrying:
            gain = 0.0  # a retry earns nothing, not even the score that a game opens with
        elif self._reward == ADVANTAGE:
            gain = self._value(dialogue) - before
            dialogue.play_until_asked()
        else:
            dialogue.play_until_asked()
            gain = self._earnings.pay(dialogue.episode, self._slot)
        observation, info = dialogue.observe(self._slot, fallback)
        reward = gain - self._terms.fallback_penalty * bool(fallback)
        return observation, reward, dialogue.episode.is_over, False, info

    def _value(self, dialogue: Dialogue) -> float:
        if self._reward != ADVANTAGE:
            return 0.0
        return value_under_reference(self._episodes, dialogue.episode, self._slot, self._reference)
