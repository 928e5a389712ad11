"""One seat among baselines, as a Gymnasium environment in which a language model reads and writes text."""

from collections.abc import Mapping
from typing import NoReturn

import gymnasium
from gymnasium import spaces
from gymnasium.error import CustomSpaceError
from gymnasium.vector.utils import create_shared_memory

from cogpit.players.specs import require_role
from cogpit.training.dialogue import Dialogue, Info, TextOptions
from cogpit.training.episode import Baselines, Episodes, as_value_errors
from cogpit.training.rewards import require_reward
from cogpit_referee import draws
from cogpit_referee.registry import find_game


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
        reward: str | None,
        terms: TextOptions,
    ) -> None:
        with as_value_errors():
            self._reward = reward = require_reward(reward, find_game(game))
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
        self._terms = terms
        self._dialogue: Dialogue | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        super().reset(seed=seed)
        episode = self._episodes.start(seed, options)
        if self._role:
            game = episode.game
            seats = [slot for slot in game.slots if game.roles[slot] == self._role]
            self._slot = seats[draws.integer(game.seed, "trained seat", 0, len(seats) - 1)]
        self._dialogue = Dialogue(self._episodes, episode, [self._slot], self._terms, self._reward)
        return self._dialogue.observe(self._slot)

    def step(self, action: str) -> tuple[str, float, bool, bool, Info]:
        dialogue = self._dialogue
        if dialogue is None or dialogue.episode.is_over:
            raise RuntimeError("there is no episode under way; call reset")
        fallback = dialogue.take_replies({self._slot: action}).get(self._slot, "")
        reward = dialogue.pay(self._slot, fell_back=bool(fallback))
        observation, info = dialogue.observe(self._slot, fallback)
        return observation, reward, dialogue.episode.is_over, False, info
