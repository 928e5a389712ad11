"""The rewards of the training environments: a seat's own score, the team's, or each decision's advantage."""

import copy
from collections import defaultdict
from collections.abc import Collection, Mapping
from statistics import fmean
from typing import Any

from cogpit.limits import require_choice
from cogpit.match.simulate import TOO_CHAOTIC, action_of, fit_baselines, play_out, policy_of, reference_of
from cogpit.training.episode import Episode, Episodes, as_value_errors
from cogpit_referee.game import Action, Game, asked_slots

OWN, TEAM, ADVANTAGE = "own", "team", "advantage"


def require_reward(reward: str | None, game: type[Game[Any]]) -> str | None:
    """Returns the reward's proper name, or None if none was named. Raises ValueError if the game cannot give it."""
    with as_value_errors():
        reward = None if reward is None else require_choice("reward", reward, (OWN, TEAM, ADVANTAGE))
    if reward == ADVANTAGE and game.explained_against is None:
        raise ValueError(f'{game.name} {TOO_CHAOTIC}, so it has no advantage; use reward="own"')
    return reward


class Earnings:
    """The rewards of one episode's agents. Each payment is the growth of the seat's score, or of the team's."""

    # Whether a reply that is rejected has a reward of its own.
    judges_replies = False

    def __init__(self, episode: Episode, *, is_shared: bool) -> None:
        self._episode = episode
        self._is_shared = is_shared
        self._paid: dict[int, float] = defaultdict(float)

    def _score_in(self, game: Game[Any], slot: int) -> float:
        return fmean(game.scores()) if self._is_shared else game.scores()[slot]

    def note_decisions(self, actions: Mapping[int, Action], chosen_by_agents: Collection[int]) -> None:
        """Is told the actions of a step before the game takes it, and which of them the agents chose themselves."""

    def note_rejection(self, slot: int, decided: Mapping[int, Action]) -> None:
        """Is told that a slot's reply was rejected, and what other agents have decided for this step so far."""

    def pay(self, slot: int, *, is_retrying: bool = False) -> float:
        """Returns what the agent has earned since it was last paid. A retry earns not even the opening score."""
        if is_retrying:
            return 0.0
        earned, paid = self._score_in(self._episode.game, slot), self._paid[slot]
        self._paid[slot] = earned
        return earned - paid


class Advantages(Earnings):
    """Rewards each decision by how much it raises the final score, compared with the reference baseline's decision.

    The other seats' decisions in that step stay as they are, and the reference plays for all agents from then on.
    """

    judges_replies = True

    def __init__(
        self, episodes: Episodes, episode: Episode, agents: Collection[int], *, is_shared: bool
    ) -> None:
        super().__init__(episode, is_shared=is_shared)
        self._episodes = episodes
        self._agents = list(agents)
        self._reference = reference_of(episodes.game, episode.settings) or ""
        self._due: dict[int, float] = defaultdict(float)

    def note_decisions(self, actions: Mapping[int, Action], chosen_by_agents: Collection[int]) -> None:
        ending = self._ending_after(actions) if chosen_by_agents else self._episode.game
        for slot in chosen_by_agents:
            if (instead := self._action_of(self._reference, slot)) != actions[slot]:
                otherwise = self._ending_after({**actions, slot: instead})
                self._due[slot] += self._score_in(ending, slot) - self._score_in(otherwise, slot)

    def note_rejection(self, slot: int, decided: Mapping[int, Action]) -> None:
        """Charges twice the most that any baseline's reply would lose, and 1 more, so that no nonsense is preferred."""
        episode = self._episode
        game, planners = episode.game, [*self._agents, *self._episodes.planners_in(episode, self._agents)]
        actions = {
            other: self._action_of(self._reference, other)
            if other in self._agents
            else self._episodes.baseline_action(episode, other)
            for other in asked_slots(game, episode.kind, planners)
        } | dict(decided)
        replies = {
            repr(reply): reply
            for reply in (self._action_of(name, slot) for name in fit_baselines(type(game), episode.settings))
        }
        worst = min(
            self._score_in(self._ending_after(actions | {slot: reply}), slot) for reply in replies.values()
        )
        self._due[slot] += 2 * min(0, worst - self._score_in(self._ending_after(actions), slot)) - 1

    def pay(self, slot: int, *, is_retrying: bool = False) -> float:
        return self._due.pop(slot, 0.0)

    def _action_of(self, baseline: str, slot: int) -> Action | None:
        game = self._episode.game
        return action_of(game, policy_of(game.name, baseline), self._episode.kind, slot)

    def _ending_after(self, actions: Mapping[int, Action | None]) -> Game[Any]:
        """Returns a copy of the game that has taken those actions, and has then been played to its end."""
        episode = self._episode
        game, reference = copy.deepcopy(episode.game), policy_of(episode.game.name, self._reference)
        game.step(episode.kind, {slot: action for slot, action in actions.items() if action is not None})
        policies = [
            reference if slot in self._agents else self._episodes.policy_in(episode, slot)
            for slot in game.slots
        ]
        play_out(game, policies, episode.kind)
        return game


def earnings_for(
    reward: str | None, episodes: Episodes, episode: Episode, agents: Collection[int]
) -> Earnings:
    """Returns a new episode's record of rewards. Unless `own` or `team` is named, they follow the seats' goal."""
    goal = episode.settings.goal_in(dict(episode.settings))
    is_shared = (reward if reward in (OWN, TEAM) else goal) == TEAM
    if reward == ADVANTAGE:
        return Advantages(episodes, episode, agents, is_shared=is_shared)
    return Earnings(episode, is_shared=is_shared)
