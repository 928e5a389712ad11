"""What all the training environments share: episodes that can be copied, with their seeds and baselines."""

import contextlib
import difflib
from collections.abc import Collection, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from cogpit.match.plan import pick_seed, read_settings
from cogpit.match.simulate import policy_of, require_fit
from cogpit.players.specs import require_role, scripted
from cogpit_baselines.registry import takes_plans
from cogpit_referee import draws
from cogpit_referee.game import Action, Decide, Game, Settings
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game

# By slot or by role, the names of baselines.
Baselines = Mapping[Any, str]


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
        # The settings as they were given, before the game drew any from the seed.
        self.settings = settings
        self._terms = name, seed, settings
        # The actions of each kind of ask that has been resolved.
        self._steps: list[Mapping[int, Action]] = []
        self.game.needs_events = False
        # The kind of decision that the next step asks for, whether there is none, and the scores so far.
        self.kind, self.is_over, self.scores = self.game.kinds[0], not self.game.turns, self.game.scores()

    def step(self, actions: Mapping[int, Action]) -> None:
        game = self.game
        game.step(self.kind, actions)
        self._steps.append(actions)
        self.kind = game.kinds[len(self._steps) % len(game.kinds)]
        self.is_over, self.scores = game.turn == game.turns, game.scores()

    def __reduce__(self) -> tuple[object, ...]:
        return Episode, self._terms, self._steps

    def __setstate__(self, steps: list[Mapping[int, Action]]) -> None:
        for actions in steps:
            self.step(actions)


class Episodes:
    """A factory for an environment's episodes, which also plays their baselines. It raises ValueError on bad input."""

    def __init__(
        self, name: str, baselines: Baselines, settings: Mapping[str, object], goal: str | None = None
    ) -> None:
        """Checks the arguments. Seats are told that they play for `goal`, unless the settings give a goal."""
        if not (isinstance(baselines, Mapping) and all(isinstance(bot, str) for bot in baselines.values())):
            raise ValueError(
                'baselines must be a dict from slots to the names of baselines, as in {1: "NAME"}'
            )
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
        # Returns the policy of the game's baseline with that name, or of its default one for "".
        self.policy = cache(partial(policy_of, game.name))
        self._terms = name, dict(baselines), self.settings.model_dump(mode="json", exclude_unset=True)
        # Set once a reset has been given a seed, from which the later ones then follow.
        self._next_seed: int | None = None

    def sample_game(self) -> Game[Any]:
        return self.game(0, self.settings)

    def start(self, seed: int | None, options: Mapping[str, object] | None = None) -> Episode:
        """Returns a new episode on `seed`. Without one, the seed follows from the previous episode's.

        If no seed was ever given, each is drawn at random, so that no two copies of an environment play alike.
        Any of the `options` that is a setting of the game holds for this episode. The others are ignored.
        """
        with as_value_errors():
            settings = self._settings_with(options or {})
            if seed is None and self._next_seed is None:
                return Episode(self.game.name, pick_seed(None), settings)
            seed = pick_seed(int(seed) if seed is not None else self._next_seed)
        self._next_seed = draws.integer(seed, "next episode", 0, 2**draws.SEED_BITS - 1)
        return Episode(self.game.name, seed, settings)

    def _settings_with(self, options: Mapping[str, object]) -> Settings:
        known = self.game.settings_type
        # PettingZoo's own test passes a made-up option, so only a likely slip is refused.
        for key in options.keys() - known.model_fields.keys():
            if meant := difflib.get_close_matches(str(key), known.model_fields, 1, 0.75):
                raise Mistake(f"unknown option {key!r}; did you mean {meant[0]}?")
        if not (changes := {key: value for key, value in options.items() if key in known.model_fields}):
            return self.settings
        settings = known.parse(known.amended(self._terms[2], known.read_files(changes, Path())))
        require_fit([scripted(self.game, bot) for bot in self._baselines.values()], self.game, settings)
        return settings

    def policy_in(self, episode: Episode, slot: int) -> Decide:
        """Returns the policy of the baseline given for that slot, or else for its role, or else the default one."""
        by_role = self._baselines.get(episode.game.roles[slot], "")
        return self.policy(self._baselines.get(slot, by_role))

    def planners_in(self, episode: Episode, agents: Collection[int]) -> list[int]:
        """Returns the slots that no agent plays, and whose baselines take plans."""
        others = (slot for slot in episode.game.slots if slot not in agents)
        return [slot for slot in others if takes_plans(self.policy_in(episode, slot))]

    def baseline_action(self, episode: Episode, slot: int, *, by_default: bool = False) -> Action:
        policy = self.policy("") if by_default else self.policy_in(episode, slot)
        return episode.game.baseline_action(policy, episode.kind, slot)

    def __reduce__(self) -> tuple[object, ...]:
        return Episodes, self._terms, {"_next_seed": self._next_seed}
