"""Compares each of a seat's decisions with what the reference baseline would have done, by simulating the match."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from google.protobuf.message import Message

from cogpit.match.simulate import action_of, faithful_baselines, is_as_recorded, policy_of, without_skipped
from cogpit.players.kinds import SCRIPTED
from cogpit_referee.game import Action, Game
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import Replay
from cogpit_referee.replay.records import encode
from cogpit_referee.replay.scorebook import Decision
from cogpit_referee.replay.steps import Step, steps_in, walk

# A loss that is smaller than this is only the rounding of a sum.
NEGLIGIBLE = 1e-9


class Choice(NamedTuple):
    """One decision of a player, with what the reference baseline would have done and the score that was lost by it."""

    turn: int
    kind: str
    action: Action | None
    reference_action: Action | None
    # None where it cannot be simulated, since another seat might have reacted.
    loss: float | None
    # The cause of the fallback, if the action was not the player's own.
    fallback: str | None
    # The seat's view in words, and the figures from it that the analyst needs to recognise habits.
    saw: str
    figures: dict[str, float]

    @property
    def both(self) -> tuple[Action, Action]:
        """Returns the player's action and the reference baseline's action. A missing action is {}."""
        return self.action or {}, self.reference_action or {}

    @property
    def known_loss(self) -> float:
        """Returns the score lost by this decision. Use it only on a choice whose `loss` is not None."""
        assert self.loss is not None
        return self.loss

    @property
    def differs(self) -> bool:
        """Returns whether the player's action or messages differ from the reference baseline's. Notes do not count."""
        action, instead = self.both
        return any(
            encode(action.get(key)) != encode(value) for key, value in instead.items() if key != "notes"
        )

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if key not in ("saw", "figures")}


class Losses(NamedTuple):
    """One seat's decisions in one match, with its score and the score that a reference baseline would get there."""

    score: float
    # None if the losses could not be simulated.
    reference_score: float | None
    choices: list[Choice]
    # By slot, the names of the other seats that cannot be simulated, and so repeat their recorded actions.
    repeating: dict[int, str]

    @property
    def total(self) -> float:
        assert self.reference_score is not None
        return self.reference_score - self.score

    def to_dict(self, reference: str) -> dict[str, Any]:
        return {
            "score": self.score,
            "reference": reference,
            "reference_score": self.reference_score,
            "repeating": list(self.repeating),
            "decisions": [choice.to_dict() for choice in self.choices],
        }


class DecisionPoint(NamedTuple):
    """One decision of a seat, with the reference baseline's action there and the scores that it would lead to."""

    step: Step
    made: Decision
    view: Message
    # None for a plan, if the reference takes none.
    reference_action: Action | None
    # The final scores, by slot, if the reference takes over here. None if it would do just what the seat did,
    # or once it is known that the scores cannot be simulated.
    scores: list[float] | None


class Takeover:
    """A simulation of the reference baseline taking over one seat, at each of its decisions in a recorded match.

    The caller must have verified the replay. A match that was cut short is simulated only as far as it went.
    """

    def __init__(self, replay: Replay, slot: int, reference: str) -> None:
        self._replay = replay
        self._slot = slot
        game = self._new_game()
        self._steps = list(steps_in(replay.turns, game.kinds))
        scripted = [card["slot"] for card in replay.header["seats"] if card["kind"] == SCRIPTED.name]
        self._policies = faithful_baselines(replay, scripted) | {slot: policy_of(game.name, reference)}
        # The other slots that cannot react, and so repeat what they did.
        self.repeating = [other for other in game.slots if other not in self._policies]
        # False once one of those would have seen something new, and so might have acted otherwise.
        self.is_exact = True
        replayed = self._new_game()
        # By step and slot, the views that those seats had in the recorded match.
        self._views = [
            {other: replayed.view(other) for other in self.repeating if step.decision_of(other)}
            for step in walk(replayed, self._steps if self.repeating else ())
        ]

    def _new_game(self) -> Game[Any]:
        return verifying.new_game(self._replay, self._replay.header["settings"])

    def decision_points(self) -> Iterator[DecisionPoint]:
        game, slot = self._new_game(), self._slot
        for index, step in enumerate(walk(game, self._steps)):
            if made := step.decision_of(slot):
                instead = action_of(game, self._policies[slot], step.kind, slot)
                is_the_same = is_as_recorded(instead, step.kind, made.action)
                scores = None if is_the_same or not self.is_exact else self._play_out(game, index, instead)
                yield DecisionPoint(step, made, game.view(slot), instead, scores)

    def _play_out(self, game: Game[Any], index: int, instead: Action | None) -> list[float] | None:
        first = self._steps[index]
        actions: dict[int, Any] = without_skipped({**first.actions, self._slot: instead})
        if not self.repeating:
            policies = [self._policies[slot] for slot in game.slots]
            if scores := game.scores_if(actions, policies, len(self._replay.turns)):
                return scores
        game = game.playable_copy()
        game.step(first.kind, actions)
        for later, step in enumerate(self._steps[index + 1 :], index + 1):
            if game.turn >= game.turns:
                break
            actions = {}
            for slot in [made.slot for made in step.decisions] if step.kind.advisory else game.due(step.kind):
                if slot in self._policies:
                    actions[slot] = action_of(game, self._policies[slot], step.kind, slot)
                elif game.view(slot) == self._views[later].get(slot):
                    actions[slot] = step.actions.get(slot)
                else:
                    self.is_exact = False
                    return None
            game.step(step.kind, without_skipped(actions))
        return game.scores()
