from collections.abc import Mapping

from pydantic import Field

from cogpit_referee.game import Action, AskKind, Event, Fields, Game, Settings
from cogpit_referee.replies import whole_number
from guess_game import guess_pb2 as wire


class GuessSettings(Settings):
    rounds: int = Field(5, ge=1, le=20, description="how many times each seat guesses")


class Guess(Game[GuessSettings]):
    name = "guess"
    about = "Guess two thirds of the mean of all guesses."
    rules_version = 1  # raise it when you change the rules, so that old matches are not reused
    explained_against = "undercutter"
    settings_type = GuessSettings
    role_names = ("Guesser",) * 3
    kinds = (AskKind(name="guess", action=wire.Action),)

    def __init__(self, seed: int, settings: GuessSettings) -> None:
        super().__init__(seed, settings)
        self.targets: list[float] = []
        self.misses = [0.0 for _ in self.slots]

    @property
    def turns(self) -> int:
        return self.settings.rounds

    def public_settings(self, slot: int) -> wire.Settings:
        return wire.Settings(rounds=self.settings.rounds)

    def view(self, slot: int) -> wire.View:
        return wire.View(targets=self.targets)

    @staticmethod
    def rules_text(settings: wire.Settings, role: str) -> str:
        return (
            f"In each of {settings.rounds} rounds, three players guess a number from 0 to 100. You lose your "
            'distance from two thirds of the mean. Reply with one JSON object. Example: {"guess": 30}'
        )

    @staticmethod
    def prompt_text(view: wire.View) -> str:
        return f"The targets so far: {list(view.targets)}. Your guess?"

    def accept(self, kind: AskKind, slot: int, fields: Fields) -> Action:
        return {"guess": whole_number(fields, "guess", 0, 100)}

    def resolve(self, kind: AskKind, actions: Mapping[int, Action]) -> list[Event]:
        target = sum(action["guess"] for action in actions.values()) / len(actions) * 2 / 3
        self.targets.append(target)
        for slot, action in actions.items():
            self.misses[slot] += abs(action["guess"] - target)
        return [{"type": "round", "target": target}]

    def scores(self) -> list[float]:
        return [-miss for miss in self.misses]

    def state(self) -> object:
        return [self.targets, self.misses]
