"""The two PettingZoo environments, one with text and one with arrays, and a way to serve a trained policy as a seat."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gymnasium import spaces
from pettingzoo import ParallelEnv

from cogpit.training.dialogue import Dialogue, TextOptions
from cogpit.training.episode import Episode, Episodes, as_value_errors
from cogpit.training.rewards import earnings_for, require_reward
from cogpit.training.spaces import Spaces, quick_test_for, spaces_of
from cogpit.training.text import AnyText
from cogpit_baselines.registry import taking_kind
from cogpit_player import Policy, serve
from cogpit_referee.game import Action, Game
from cogpit_referee.registry import find_game
from cogpit_referee.replies import fields_of

ByAgent = dict[str, Any]
StepResult = tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]


class TeamEnvironment(ParallelEnv[str, Any, Any]):  # type: ignore[misc]  # pettingzoo has no types
    """A PettingZoo environment with one agent for each slot that no baseline fills. All stay until the match ends."""

    observation_spaces: dict[str, spaces.Space[Any]]
    action_spaces: dict[str, spaces.Space[Any]]

    def __init__(
        self, name: str, baselines: Mapping[int, str], settings: Mapping[str, object], reward: str | None
    ) -> None:
        with as_value_errors():
            self._reward = reward = require_reward(reward, find_game(name))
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
        self._agents_by_slot = {slot: agent for agent, slot in self._slots.items()}
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def _require_episode(self) -> None:
        if not self.agents:
            raise RuntimeError("there is no episode under way; call reset")

    def _end_step(
        self, observations: ByAgent, rewards: ByAgent, infos: ByAgent, *, is_over: bool
    ) -> StepResult:
        if is_over:
            self.agents = []
        terminations, truncations = dict.fromkeys(self._slots, is_over), dict.fromkeys(self._slots, False)
        return observations, rewards, terminations, truncations, infos


class TeamTextEnvironment(TeamEnvironment):
    """A PettingZoo environment in text. Each step takes one reply from every agent whose info has `asked`.

    While an agent tries again after a refused reply, the others wait, and their actions are ignored.
    """

    def __init__(
        self,
        name: str,
        baselines: Mapping[int, str],
        settings: Mapping[str, object],
        reward: str | None,
        terms: TextOptions,
    ) -> None:
        super().__init__(name, baselines, settings, reward)
        terms.check(self._episodes)
        self._terms = terms
        self.observation_spaces = {agent: AnyText() for agent in self._slots}
        self.action_spaces = {agent: AnyText() for agent in self._slots}

    def reset(self, seed: int | None = None, options: ByAgent | None = None) -> tuple[ByAgent, ByAgent]:
        episode, slots = self._episodes.start(seed, options), list(self._slots.values())
        self._dialogue = Dialogue(self._episodes, episode, slots, self._terms, self._reward)
        self.agents = list(self._slots)
        return self._observe_all({})

    def step(self, actions: ByAgent) -> StepResult:
        self._require_episode()
        dialogue = self._dialogue
        asked = {agent: slot for agent, slot in self._slots.items() if slot in dialogue.asked}
        if silent := [agent for agent in asked if agent not in actions]:
            raise ValueError(f"{silent[0]} has a decision to make, so it needs a reply")
        fallbacks = dialogue.take_replies({slot: actions[agent] for agent, slot in asked.items()})
        rewards = {
            agent: dialogue.pay(slot, fell_back=slot in fallbacks) for agent, slot in self._slots.items()
        }
        observations, infos = self._observe_all(fallbacks)
        return self._end_step(observations, rewards, infos, is_over=dialogue.episode.is_over)

    def _observe_all(self, fallbacks: Mapping[int, str]) -> tuple[ByAgent, ByAgent]:
        observations, infos = {}, {}
        for agent, slot in self._slots.items():
            observations[agent], info = self._dialogue.observe(slot, fallbacks.get(slot, ""))
            infos[agent] = info | {"asked": slot in self._dialogue.asked}
        return observations, infos


class _Functions(NamedTuple):
    spaces: Spaces
    act: Callable[[Any, str], Any]
    is_an_action: Callable[[Any], bool]


class ArrayEnvironment(TeamEnvironment):
    """A PettingZoo environment with arrays. A step is one kind of decision, which in most games is a whole turn."""

    def __init__(
        self,
        name: str,
        baselines: Mapping[int, str],
        settings: Mapping[str, object],
        reward: str | None,
        text_infos: bool,
    ) -> None:
        self._load_functions(name)
        super().__init__(name, baselines, settings, reward)
        self._text_infos = text_infos
        by_agent = self._observation_spaces_in(self._episodes.sample_game())
        self.observation_spaces = {agent: _reseeded_copy(space) for agent, space in by_agent.items()}
        self.action_spaces = {agent: _reseeded_copy(spaces_of(name).action_space) for agent in self._slots}

    def _observation_spaces_in(self, game: Game[Any]) -> dict[str, spaces.Space[Any]]:
        own = spaces_of(self._name)
        space_for = own.observation_space_for or (lambda settings: own.observation_space)
        return {agent: space_for(game.public_settings(slot)) for agent, slot in self._slots.items()}

    def _load_functions(self, name: str) -> None:
        own = spaces_of(name)
        self._name, self._functions = (
            name,
            _Functions(own, taking_kind(own.act), quick_test_for(own.action_space)),
        )

    def __getstate__(self) -> dict[str, Any]:
        """Returns the state to pickle. It leaves out the game's functions, which may be lambdas."""
        return {key: value for key, value in vars(self).items() if key != "_functions"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._load_functions(self._name)

    def reset(self, seed: int | None = None, options: ByAgent | None = None) -> tuple[ByAgent, ByAgent]:
        episode = self._episodes.start(seed, options)
        if options and self._observation_spaces_in(episode.game) != self.observation_spaces:
            raise ValueError(
                "those options change the shape of an observation; give them as settings to parallel_env"
            )
        self._episode = episode
        self._skip_advice(episode)
        self._earnings = earnings_for(self._reward, self._episodes, episode, self._slots.values())
        self.agents = list(self._slots)
        game = episode.game
        self._roles = {
            agent: game.roles[slot] if self._text_infos else game.role_names.index(game.roles[slot])
            for agent, slot in self._slots.items()
        }
        self._has_kinds = sum(not kind.advisory for kind in game.kinds) > 1
        return self._observe_all(episode)

    def step(self, actions: ByAgent) -> StepResult:
        self._require_episode()
        episode = self._episode
        chosen = {slot: self._action(episode, slot, actions) for slot in episode.game.due(episode.kind)}
        self._earnings.note_decisions(chosen, chosen.keys() & self._agents_by_slot.keys())
        episode.step(chosen)
        self._skip_advice(episode)
        rewards = {agent: self._earnings.pay(slot) for agent, slot in self._slots.items()}
        observations, infos = self._observe_all(episode)
        return self._end_step(observations, rewards, infos, is_over=episode.is_over)

    def _skip_advice(self, episode: Episode) -> None:
        """Steps past the asks that agents cannot answer: plans, which only baselines give, and those for nobody."""
        while not episode.is_over and (episode.kind.advisory or not episode.game.due(episode.kind)):
            if not (due := episode.game.due(episode.kind)):
                episode.step({})
                continue
            planners = self._episodes.planners_in(episode, self._slots.values())
            episode.step(
                {slot: self._episodes.baseline_action(episode, slot) for slot in due if slot in planners}
            )

    def _action(self, episode: Episode, slot: int, actions: ByAgent) -> Action:
        if (agent := self._agents_by_slot.get(slot)) is None:
            return self._episodes.baseline_action(episode, slot)
        _, act, is_an_action = self._functions
        if agent not in actions or not is_an_action(actions[agent]):
            raise ValueError(f"{agent} needs an action in {self.action_spaces[agent]}")
        action = act(actions[agent], episode.kind.name)
        return episode.game.accept(
            episode.kind, slot, action if isinstance(action, dict) else fields_of(action)
        )

    def _observe_all(self, episode: Episode) -> tuple[ByAgent, ByAgent]:
        game, own = episode.game, self._functions.spaces
        if own.observe_all:
            by_slot = own.observe_all(game)
            observations = {agent: by_slot[slot] for agent, slot in self._slots.items()}
        else:
            observations = {agent: own.observe(game.view(slot)) for agent, slot in self._slots.items()}
        infos: ByAgent = {agent: {"role": role} for agent, role in self._roles.items()}
        if self._has_kinds and not (self._text_infos and episode.is_over):
            for info in infos.values():
                info["kind"] = episode.kind.name if self._text_infos else game.kinds.index(episode.kind)
        return observations, infos


def _reseeded_copy(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """Returns a copy of the space whose samples are independent of every other copy's."""
    copied = copy.deepcopy(space)
    copied.seed()
    return copied


def serve_trained(game: str, policy: Callable[[Any], Any], *, label: str = "trained") -> None:
    """Serves a trained policy as a bot over gRPC, so that it can play in any match or league.

    `policy` is a function from an observation to an action, both as in `parallel_env(game)`. `label` is the name that
    spectators see. The server listens on the port in PLAYER_PORT, or on 50051, until the referee tells it to exit.
    """
    own = spaces_of(game)
    act = taking_kind(own.act)

    class Trained(Policy):
        def __init__(self) -> None:
            self.games, self.label = [game], label

        def act(self, view: Any, kind: str = "") -> Any:
            return act(policy(own.observe(view)), kind)

    serve(Trained)
