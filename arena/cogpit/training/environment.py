"""One ParallelEnv for every game, on the referee's own rules, views and validation."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

from google.protobuf.message import Message
from gymnasium import spaces
from pettingzoo import ParallelEnv

from cogpit.matches.settings import pick_seed, read_settings
from cogpit.matches.simulate import advance, play_ask
from cogpit.training.spaces import spaces_of
from cogpit_baselines.registry import UnknownBaseline, baseline, taking_kind
from cogpit_player import Policy, serve
from cogpit_referee import draws
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game

ByAgent = dict[str, Any]


class _Environment(ParallelEnv[str, Any, Any]):  # type: ignore[misc]  # pettingzoo has no types
    """A step resolves one kind of ask, which in most games is a whole turn."""

    def __init__(self, name: str, baselines: Mapping[int, str], settings: Mapping[str, object]) -> None:
        own = spaces_of(name)
        self._observe, self._act = own.observe, taking_kind(own.act)
        self._game_type = find_game(name)
        slots = range(len(self._game_type.role_names))
        try:
            self._settings = read_settings(self._game_type, settings)
            self._baselines = {
                slot: taking_kind(baseline(name, chosen)) for slot, chosen in baselines.items()
            }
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
        self.observation_spaces = {agent: _own_copy(own.observation_space) for agent in self._slots}
        self.action_spaces = {agent: _own_copy(own.action_space) for agent in self._slots}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: ByAgent | None = None) -> tuple[ByAgent, ByAgent]:
        seed = self._next_seed if seed is None else int(seed)
        self._next_seed = draws.integer(seed, "next episode", 0, 2**draws.SEED_BITS - 1)
        self._game = self._game_type(seed, self._settings)
        self._kind = advance(self._game)
        self._rewarded = [0.0 for _ in self._game.slots]
        self.agents = list(self._slots)
        return self._look()

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents or self._kind is None:
            raise RuntimeError("there is no episode under way; call reset")
        game, kind = self._game, self._kind
        play_ask(game, kind, {slot: self._action(slot, kind.name, actions) for slot in game.due(kind)})
        self._kind = advance(game, after=kind)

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

    def _action(self, slot: int, kind: str, actions: ByAgent) -> Any:
        if slot in self._baselines:
            return self._baselines[slot](self._game.view(slot), kind)
        agent = f"seat_{slot}"
        if agent not in actions or not self.action_spaces[agent].contains(actions[agent]):
            raise ValueError(f"{agent} needs an action in {self.action_spaces[agent]}")
        return self._act(actions[agent], kind)

    def _look(self) -> tuple[ByAgent, ByAgent]:
        game = self._game
        observations = {agent: self._observe(game.view(slot)) for agent, slot in self._slots.items()}
        infos = {agent: {"role": game.roles[slot]} for agent, slot in self._slots.items()}
        if self._kind and sum(not kind.advisory for kind in game.kinds) > 1:
            infos = {agent: info | {"kind": self._kind.name} for agent, info in infos.items()}
        return observations, infos


def _own_copy(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """One whose samples are independent of every other copy's."""
    copied = copy.deepcopy(space)
    copied.seed()
    return copied


def parallel_env(
    game: str, *, baselines: Mapping[int, str] | None = None, settings: Mapping[str, object] | None = None
) -> ParallelEnv[str, Any, Any]:
    """The agents are `seat_0` and so on, less the slots that `baselines` fills. Rewards sum to the score."""
    return _Environment(game, baselines or {}, settings or {})


def serve_trained(game: str, policy: Callable[[Any], Any], *, label: str = "trained") -> None:
    """Serves a function from that environment's observations to its actions, as a seat."""
    own = spaces_of(game)
    act: Callable[[Any, str], Message] = taking_kind(own.act)

    class Trained(Policy):
        def __init__(self) -> None:
            self.games, self.label = [game], label

        def act(self, view: Any, kind: str = "") -> Message:
            return act(policy(own.observe(view)), kind)

    serve(Trained)
