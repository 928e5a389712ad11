"""What an environment's rewards add up to."""

import copy
from statistics import fmean

from cogpit.matches.fitness import TOO_CHAOTIC, reference_of
from cogpit.matches.simulate import play_out, policy_of
from cogpit.training.episode import Episode, Episodes

OWN, TEAM, ADVANTAGE = "own", "team", "advantage"


class Earnings:
    """Pays out each seat's score, or the team's, as it grows in one episode."""

    def __init__(self, reward: str) -> None:
        self._is_shared = reward == TEAM
        self._paid: dict[int, float] = {}

    def pay(self, episode: Episode, slot: int) -> float:
        scores = episode.game.scores()
        earned, paid = fmean(scores) if self._is_shared else scores[slot], self._paid.get(slot, 0.0)
        self._paid[slot] = earned
        return earned - paid


def reference_for(episodes: Episodes) -> str:
    """The baseline that `explain` would measure against."""
    reference = reference_of(episodes.game, episodes.settings)
    if reference is None:
        raise ValueError(f'{episodes.game.name} {TOO_CHAOTIC}, so it has no advantage; use reward="own"')
    return reference


def prospect(episodes: Episodes, episode: Episode, slot: int, reference: str) -> float:
    """The seat's final score if the reference takes over now. A decision's advantage is what it adds to this."""
    game = copy.deepcopy(episode.game)
    policies = [episodes.policy_in(episode, other) for other in game.slots]
    policies[slot] = policy_of(game.name, reference)
    play_out(game, policies, episode.last_kind)
    return game.scores()[slot]
