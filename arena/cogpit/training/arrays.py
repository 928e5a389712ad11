"""Several seats at once, as a PettingZoo environment whose observations and actions are numbers."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

from google.protobuf.message import Message
from gymnasium import spaces

from cogpit.training.episode import Episode
from cogpit.training.parallel import ByAgent, Stepped, TeamEnvironment
from cogpit.training.rewards import Earnings
from cogpit.training.spaces import spaces_of
from cogpit_baselines.registry import taking_kind
from cogpit_player import Policy, serve
from cogpit_referee.game import Action


class ArrayEnvironment(TeamEnvironment):
    """A step resolves one kind of ask, which in most games is a whole turn."""

    def __init__(
        self,
        name: str,
        baselines: Mapping[int, str],
        settings: Mapping[str, object],
        reward: str,
        text_infos: bool,
    ) -> None:
        self._take_functions(name)
        super().__init__(name, baselines, settings, reward)
        self._text_infos = text_infos
        own = spaces_of(name)
        sample, space_for = self._episodes.sample_game(), own.observation_space_for
        self.observation_spaces = {
            agent: _own_copy(space_for(sample.public_settings(slot)) if space_for else own.observation_space)
            for agent, slot in self._slots.items()
        }
        self.action_spaces = {agent: _own_copy(own.action_space) for agent in self._slots}

    def _take_functions(self, name: str) -> None:
        own = spaces_of(name)
        self._name, self._observe, self._act = name, own.observe, taking_kind(own.act)

    def __getstate__(self) -> dict[str, Any]:
        """Without the game's functions, which may be lambdas."""
        return {key: value for key, value in vars(self).items() if key not in ("_observe", "_act")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._take_functions(self._name)

    def reset(self, seed: int | None = None, options: ByAgent | None = None) -> tuple[ByAgent, ByAgent]:
        self._episode = episode = self._episodes.start(seed)
        _skip_advice(episode)
        self._earnings = Earnings(self._reward)
        self.agents = list(self._slots)
        return self._look(episode)

    def step(self, actions: ByAgent) -> Stepped:
        self._require_episode()
        episode = self._episode
        episode.step({slot: self._action(episode, slot, actions) for slot in episode.game.due(episode.kind)})
        _skip_advice(episode)
        rewards = {agent: self._earnings.pay(episode, slot) for agent, slot in self._slots.items()}
        observations, infos = self._look(episode)
        return self._stepped(observations, rewards, infos, is_over=episode.is_over)

    def _action(self, episode: Episode, slot: int, actions: ByAgent) -> Action:
        agent = f"seat_{slot}"
        if agent not in self._slots:
            return self._episodes.baseline_action(episode, slot)
        if agent not in actions or not self.action_spaces[agent].contains(actions[agent]):
            raise ValueError(f"{agent} needs an action in {self.action_spaces[agent]}")
        return episode.accepted(slot, self._act(actions[agent], episode.kind.name))

    def _look(self, episode: Episode) -> tuple[ByAgent, ByAgent]:
        observations = {agent: self._observe(episode.game.view(slot)) for agent, slot in self._slots.items()}
        return observations, {agent: self._info(episode, slot) for agent, slot in self._slots.items()}

    def _info(self, episode: Episode, slot: int) -> dict[str, object]:
        game = episode.game
        has_kinds = sum(not kind.advisory for kind in game.kinds) > 1
        if not self._text_infos:
            role = game.role_names.index(game.roles[slot])
            return {"role": role} | ({"kind": game.kinds.index(episode.kind)} if has_kinds else {})
        return {"role": game.roles[slot]} | (
            {"kind": episode.kind.name} if has_kinds and not episode.is_over else {}
        )


def _skip_advice(episode: Episode) -> None:
    """Goes on to the next ask for which a player without a model is due."""
    while not episode.is_over and (episode.kind.advisory or not episode.game.due(episode.kind)):
        episode.step({})


def _own_copy(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """One whose samples are independent of every other copy's."""
    copied = copy.deepcopy(space)
    copied.seed()
    return copied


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
