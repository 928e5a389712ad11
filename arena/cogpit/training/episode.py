"""What all the training environments share: episodes that can be copied, their seeds, baselines and rewards."""

import contextlib
import copy
from collections.abc import Collection, Iterator, Mapping
from statistics import fmean
from typing import Any

from cogpit.match.plan import pick_seed, read_settings
from cogpit.match.simulate import TOO_CHAOTIC, Decide, play_out, policy_of, reference_of, require_fit
from cogpit.players.specs import require_role, scripted
from cogpit_baselines.registry import takes_plans
from cogpit_referee import draws
from cogpit_referee.game import Action, AskKind, Game, Settings
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replies import fields_of

# By slot or by role, the names of baselines.
Baselines = Mapping[Any, str]

OWN, TEAM, ADVANTAGE = "own", "team", "advantage"


@contextlib.contextmanager
def as_value_errors() -> Iterator[None]:
    """Turns a Mistake into a ValueError, which is what trainers expect of an environment with a wrong argument."""
    try:
        yield
    except Mistake as error:
        raise ValueError(str(error)) from None


class Episode:
    """One match in a training environment. It is copied by replaying its actions, so a game need not be picklable."""

    def __init__(self, name: str, seed: int, settings: Settings) -> None:
        self.game: Game[Any] = find_game(name)(seed, settings)
        self._terms = name, seed, settings
        # The actions of each kind of ask that has been resolved.
        self._steps: list[Mapping[int, Action]] = []

    @property
    def is_over(self) -> bool:
        return self.game.turn == self.game.turns

    @property
    def kind(self) -> AskKind:
        """Returns the kind of decision that the next step asks for."""
        return self.game.kinds[len(self._steps) % len(self.game.kinds)]

    @property
    def last_kind(self) -> AskKind | None:
        return self.game.kinds[(len(self._steps) - 1) % len(self.game.kinds)] if self._steps else None

    def step(self, actions: Mapping[int, Action]) -> None:
        self.game.step(self.kind, actions)
        self._steps.append(actions)

    def accepted(self, slot: int, message: Any) -> Action:
        return self.game.accept(self.kind, slot, fields_of(message))

    def __reduce__(self) -> tuple[object, ...]:
        return Episode, self._terms, self._steps

    def __setstate__(self, steps: list[Mapping[int, Action]]) -> None:
        for actions in steps:
            self.step(actions)


class Episodes:
    """A factory for an environment's episodes, which also plays their baselines. It raises ValueError on bad input."""

    def __init__(
        self, name: str, baselines: Baselines, settings: Mapping[str, object], goal: str = "own"
    ) -> None:
        """Checks the arguments. Seats are told that they play for `goal`, unless the settings give a goal."""
        if not (isinstance(baselines, Mapping) and all(isinstance(bot, str) for bot in baselines.values())):
            raise ValueError('baselines must be a dict of their names, as in {1: "NAME"}')
        with as_value_errors():
            self.game = game = find_game(name)
            self.settings = read_settings(game, settings)
            if goal == "team":
                self.settings = self.settings.with_implied_goal(goal)
            self._baselines = {
                key if isinstance(key, int) else require_role(game, key): bot
                for key, bot in baselines.items()
            }
            require_fit([scripted(game, bot) for bot in baselines.values()], game, self.settings)
        self._policies = {bot: policy_of(game.name, bot) for bot in ("", *baselines.values())}
        self._terms = name, dict(baselines), self.settings.model_dump(mode="json", exclude_unset=True)
        # Set once a reset has been given a seed, from which the later ones then follow.
        self._next_seed: int | None = None

    def sample_game(self) -> Game[Any]:
        return self.game(0, self.settings)

    def start(self, seed: int | None) -> Episode:
        """Returns a new episode on `seed`. Without one, the seed follows from the previous episode's.

        If no seed was ever given, each is drawn at random, so that no two copies of an environment play alike.
        """
        if seed is None and self._next_seed is None:
            return Episode(self.game.name, pick_seed(None), self.settings)
        seed = int(seed) if seed is not None else self._next_seed
        with as_value_errors():
            seed = pick_seed(seed)
        self._next_seed = draws.integer(seed, "next episode", 0, 2**draws.SEED_BITS - 1)
        return Episode(self.game.name, seed, self.settings)

    def policy_in(self, episode: Episode, slot: int) -> Decide:
        """Returns the policy of the baseline given for that slot, or else for its role, or else the default one."""
        by_role = self._baselines.get(episode.game.roles[slot], "")
        return self._policies[self._baselines.get(slot, by_role)]

    def planners_in(self, episode: Episode, agents: Collection[int]) -> list[int]:
        """Returns the slots that no agent plays, and whose baselines take plans."""
        others = (slot for slot in episode.game.slots if slot not in agents)
        return [slot for slot in others if takes_plans(self.policy_in(episode, slot))]

    def baseline_action(self, episode: Episode, slot: int, *, by_default: bool = False) -> Action:
        policy = self._policies[""] if by_default else self.policy_in(episode, slot)
        return episode.accepted(slot, policy(episode.game.view(slot), episode.kind.name))

    def __reduce__(self) -> tuple[object, ...]:
        return Episodes, self._terms, {"_next_seed": self._next_seed}


class Earnings:
    """A record of the reward paid so far in one episode. Each payment is the growth of the seat's or team's score."""

    def __init__(self, reward: str) -> None:
        self._is_shared = reward == TEAM
        self._paid: dict[int, float] = {}

    def pay(self, episode: Episode, slot: int) -> float:
        scores = episode.game.scores()
        earned, paid = fmean(scores) if self._is_shared else scores[slot], self._paid.get(slot, 0.0)
        self._paid[slot] = earned
        return earned - paid


def reference_for(episodes: Episodes) -> str:
    """Returns the name of the baseline that advantages are measured against. Raises ValueError if the game has none."""
    reference = reference_of(episodes.game, episodes.settings)
    if reference is None:
        raise ValueError(f'{episodes.game.name} {TOO_CHAOTIC}, so it has no advantage; use reward="own"')
    return reference


def value_under_reference(episodes: Episodes, episode: Episode, slot: int, reference: str) -> float:
    """Returns the seat's final score if the reference baseline plays it from now on.

    A decision's advantage is how much it raises this value.
    """
    game = copy.deepcopy(episode.game)
    policies = [episodes.policy_in(episode, other) for other in game.slots]
    policies[slot] = policy_of(game.name, reference)
    play_out(game, policies, episode.last_kind)
    return game.scores()[slot]
