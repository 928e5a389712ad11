"""The rewards of the training environments: a seat's own score, the team's, or each decision's advantage."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean
from typing import Any

from cogpit.limits import require_choice
from cogpit.match.simulate import (
    TOO_CHAOTIC,
    action_of,
    fit_baselines,
    reference_of,
    scores_if,
    without_skipped,
)
from cogpit.training.episode import Episode, Episodes, as_value_errors
from cogpit_referee.game import Action, Decide, Game, asked_slots

OWN, TEAM, ADVANTAGE = "own", "team", "advantage"


def require_reward(reward: str | None, game: type[Game[Any]]) -> str | None:
    """Returns the reward's proper name, or None if none was named. Raises ValueError if the game cannot give it."""
    with as_value_errors():
        reward = None if reward is None else require_choice("reward", reward, (OWN, TEAM, ADVANTAGE))
    if reward == ADVANTAGE and game.explained_against is None:
        raise ValueError(f'{game.name} {TOO_CHAOTIC}, so it has no reward "advantage"; use reward="own"')
    return reward


class Earnings:
    """The rewards of one episode's agents. Each payment is the growth of the seat's score, or of the team's."""

    # Whether a reply that is rejected has a reward of its own.
    judges_replies = False

    def __init__(self, episode: Episode, *, is_shared: bool) -> None:
        self._episode = episode
        self._is_shared = is_shared
        self._paid: dict[int, float] = defaultdict(float)

    def _score_in(self, scores: Sequence[float], slot: int) -> float:
        return fmean(scores) if self._is_shared else scores[slot]

    def note_decisions(self, actions: Mapping[int, Action], chosen_by_agents: Collection[int]) -> None:
        """Is told the actions of a step before the game takes it, and which of them the agents chose themselves."""

    def note_rejection(self, slot: int, decided: Mapping[int, Action]) -> None:
        """Is told that a slot's reply was rejected, and what other agents have decided for this step so far."""

    def pay(self, slot: int, *, is_retrying: bool = False) -> float:
        """Returns what the agent has earned since it was last paid. A retry earns not even the opening score."""
        if is_retrying:
            return 0.0
        earned, paid = self._score_in(self._episode.scores, slot), self._paid[slot]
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
        self._reference_name = reference_of(episodes.game, episode.settings) or ""
        self._due: dict[int, float] = defaultdict(float)

    @property
    def _reference(self) -> Decide:
        """Returns the reference baseline. Only its name is kept, since a policy cannot be pickled."""
        return self._episodes.policy(self._reference_name)

    def note_decisions(self, actions: Mapping[int, Action], chosen_by_agents: Collection[int]) -> None:
        ending = None
        for slot in chosen_by_agents:
            if (instead := self._action_of(self._reference, slot)) != actions[slot]:
                ending = ending or self._ending_after(actions)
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
        baselines = map(self._episodes.policy, fit_baselines(type(game), episode.settings))
        replies = {
            repr(reply): reply for reply in (self._action_of(baseline, slot) for baseline in baselines)
        }
        worst = min(
            self._score_in(self._ending_after(actions | {slot: reply}), slot) for reply in replies.values()
        )
        self._due[slot] += 2 * min(0, worst - self._score_in(self._ending_after(actions), slot)) - 1

    def pay(self, slot: int, *, is_retrying: bool = False) -> float:
        return self._due.pop(slot, 0.0)

    def _action_of(self, policy: Decide, slot: int) -> Action | None:
        return action_of(self._episode.game, policy, self._episode.kind, slot)

    def _ending_after(self, actions: Mapping[int, Action | None]) -> list[float]:
        """Returns the final scores of the episode if it takes those actions now."""
        episode = self._episode
        later = [
            self._reference if slot in self._agents else self._episodes.policy_in(episode, slot)
            for slot in episode.game.slots
        ]
        return scores_if(episode.game, episode.kind, without_skipped(actions), later)


def earnings_for(
    reward: str | None, episodes: Episodes, episode: Episode, agents: Collection[int]
) -> Earnings:
    """Returns a new episode's record of rewards. Unless `own` or `team` is named, they follow the seats' goal."""
    goal = episode.settings.goal_in(dict(episode.settings))
    is_shared = (reward if reward in (OWN, TEAM) else goal) == TEAM
    if reward == ADVANTAGE:
        return Advantages(episodes, episode, agents, is_shared=is_shared)
    return Earnings(episode, is_shared=is_shared)
