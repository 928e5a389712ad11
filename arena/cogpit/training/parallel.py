"""What the two PettingZoo environments share."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import ParallelEnv

from cogpit.limits import require_choice
from cogpit.training.episode import Episodes, as_value_errors
from cogpit.training.rewards import OWN, TEAM

ByAgent = dict[str, Any]
Stepped = tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]


class TeamEnvironment(ParallelEnv[str, Any, Any]):  # type: ignore[misc]  # pettingzoo has no types
    """Its agents are the slots that no baseline fills. They all stay until the match ends."""

    observation_spaces: dict[str, spaces.Space[Any]]
    action_spaces: dict[str, spaces.Space[Any]]

    def __init__(
        self, name: str, baselines: Mapping[int, str], settings: Mapping[str, object], reward: str
    ) -> None:
        with as_value_errors():
            self._reward = reward = require_choice("reward", reward, (OWN, TEAM))
        self._episodes = Episodes(name, baselines, settings, reward)
        game = self._episodes.game
        slots = range(len(game.role_names))
        if not set(baselines) < set(slots):
            raise ValueError(
                f"baselines may fill some, but not all, of the slots 0 to {slots[-1]}. Only text_env takes roles"
            )
        self._slots = {f"seat_{slot}": slot for slot in slots if slot not in baselines}
        self.metadata = {"name": f"cogpit_{name}_v{game.rules_version}", "render_modes": []}
        self.render_mode = None
        self.possible_agents = list(self._slots)
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def _require_episode(self) -> None:
        if not self.agents:
            raise RuntimeError("there is no episode under way; call reset")

    def _stepped(self, observations: ByAgent, rewards: ByAgent, infos: ByAgent, *, is_over: bool) -> Stepped:
        if is_over:
            self.agents = []
        return (
            observations,
            rewards,
            dict.fromkeys(self._slots, is_over),
            dict.fromkeys(self._slots, False),
            infos,
        )
