"""One ParallelEnv for every game, on the referee's own rules, views and validation."""

from collections.abc import Callable, Mapping
from typing import Any

from google.protobuf.message import Message
from gymnasium import spaces
from pettingzoo import ParallelEnv

from cogpit.lineup import pick_seed, read_settings
from cogpit.pettingzoo.encodings import ENCODINGS, Encoding
from cogpit.stepping import play_turn
from cogpit_baselines.registry import UnknownBaseline, baseline
from cogpit_player import Policy, serve
from cogpit_referee import draws
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game

ByAgent = dict[str, Any]


def _encoding(game: str) -> Encoding:
    if game not in ENCODINGS:
        raise ValueError(f"no environment for {game!r}; choose from {', '.join(ENCODINGS)}")
    return ENCODINGS[game]


class _Environment(ParallelEnv[str, Any, Any]):  # type: ignore[misc]  # pettingzoo has no types
    def __init__(self, name: str, baselines: Mapping[int, str], settings: Mapping[str, object]) -> None:
        self._encoding = _encoding(name)
        self._game_type = find_game(name)
        slots = range(len(self._game_type.role_names))
        try:
            self._settings = read_settings(self._game_type, settings)
            self._baselines = {slot: baseline(name, chosen) for slot, chosen in baselines.items()}
        except (Mistake, UnknownBaseline) as error:
            raise ValueError(str(error)) from None
        if not set(baselines) < set(slots):
            raise ValueError(f"baselines may fill some, but not all, of the slots 0 to {slots[-1]}")
        self._slots = {f"seat_{slot}": slot for slot in slots if slot not in baselines}
        self._next_seed = pick_seed(None)
        self.metadata = {"name": f"cogpit_{name}_v{self._game_type.rules_version}", "render_modes": []}
        self.render_mode = None
        self.possible_agents = list(self._slots)
        self.agents: list[str] = []
        self.observation_spaces = {agent: self._encoding.observation_space() for agent in self._slots}
        self.action_spaces = {agent: self._encoding.action_space() for agent in self._slots}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: ByAgent | None = None) -> tuple[ByAgent, ByAgent]:
        seed = self._next_seed if seed is None else int(seed)
        self._next_seed = draws.integer(seed, "next episode", 0, 2**draws.SEED_BITS - 1)
        self._game = self._game_type(seed, self._settings)
        self._rewarded = [0.0 for _ in self._game.slots]
        self.agents = list(self._slots)
        return self._look()

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            raise RuntimeError("there is no episode under way; call reset")
        game = self._game
        chosen = {slot: policy(game.view(slot)) for slot, policy in self._baselines.items()}
        for agent, slot in self._slots.items():
            if agent not in actions or not self.action_spaces[agent].contains(actions[agent]):
                raise ValueError(f"{agent} needs an action in {self.action_spaces[agent]}")
            chosen[slot] = self._encoding.act(actions[agent])
        play_turn(game, chosen)

        scores, over = game.scores(), game.turn == game.turns
        rewards = {agent: scores[slot] - self._rewarded[slot] for agent, slot in self._slots.items()}
        self._rewarded = scores
        self.agents = [] if over else self.agents
        observations, infos = self._look()
        return (
            observations,
            rewards,
            dict.fromkeys(self._slots, over),
            dict.fromkeys(self._slots, False),
            infos,
        )

    def _look(self) -> tuple[ByAgent, ByAgent]:
        observations = {
            agent: self._encoding.observe(self._game.view(slot)) for agent, slot in self._slots.items()
        }
        return observations, {agent: {"role": self._game.roles[slot]} for agent, slot in self._slots.items()}


def parallel_env(
    game: str, *, baselines: Mapping[int, str] | None = None, settings: Mapping[str, object] | None = None
) -> ParallelEnv[str, Any, Any]:
    """The agents are `seat_0` and so on, less the slots that `baselines` fills. Rewards sum to the score."""
    return _Environment(game, baselines or {}, settings or {})


def serve_trained(game: str, policy: Callable[[Any], Any], *, label: str = "trained") -> None:
    """Serves a function from that environment's observations to its actions, as a seat."""
    encoding = _encoding(game)

    class Trained(Policy):
        def __init__(self) -> None:
            self.games, self.label = [game], label

        def act(self, view: Any) -> Message:
            return encoding.act(policy(encoding.observe(view)))

    serve(Trained)
