"""What a seat would have scored if a reference baseline had taken over from each of its decisions on."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

from google.protobuf.message import Message

from cogpit.matches.seat_kinds import SCRIPTED
from cogpit.matches.simulate import Decide, policy_of
from cogpit_baselines.registry import UnknownBaseline
from cogpit_referee import verifying
from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Game, Illegal
from cogpit_referee.replays import Replay
from cogpit_referee.replies import fields_of
from cogpit_referee.scorebook import Decision
from cogpit_referee.steps import Step, steps_in, walk
from cogpit_referee.verifying import as_recorded


class Crossroads(NamedTuple):
    """One decision of the seat."""

    step: Step
    made: Decision
    view: Message
    # None for advice, which a baseline is never asked for.
    reference_action: Action | None
    # The final scores, by slot, if the reference takes over here. None if it would do just what the seat did.
    scores: list[float] | None


class Takeover:
    """The replay must verify. A match that was cut short is simulated only as far as it went."""

    def __init__(self, replay: Replay, slot: int, reference: str) -> None:
        self._replay = replay
        self._slot = slot
        game = self._new_game()
        self._steps = list(steps_in(replay.turns, game.kinds))
        self._policies = self._faithful_baselines(game) | {slot: policy_of(game.name, reference)}
        # The other slots that cannot react, and so repeat what they did.
        self.repeating = [other for other in game.slots if other not in self._policies]

    def _new_game(self) -> Game[Any]:
        return verifying.new_game(self._replay, self._replay.header["settings"])

    def _faithful_baselines(self, game: Game[Any]) -> dict[int, Decide]:
        """By slot, the other seats' baselines, where they give every action that is on record."""
        policies = {}
        for card in self._replay.header["seats"]:
            if card["kind"] == SCRIPTED.name and card["slot"] != self._slot:
                try:
                    policies[card["slot"]] = policy_of(game.name, card["policy"])
                except UnknownBaseline:
                    continue
        for step in walk(game, self._steps):
            for slot, recorded, _ in step.decisions:
                if slot in policies and not _is_as_recorded(
                    _decide(game, policies[slot], step.kind, slot), step.kind, recorded
                ):
                    del policies[slot]
        return policies

    def crossroads(self) -> Iterator[Crossroads]:
        game, slot = self._new_game(), self._slot
        for place, step in enumerate(walk(game, self._steps)):
            if made := step.decision_of(slot):
                instead = _decide(game, self._policies[slot], step.kind, slot)
                is_the_same = _is_as_recorded(instead, step.kind, made.action)
                scores = None if is_the_same else self._play_out(game, place, instead)
                yield Crossroads(step, made, game.view(slot), instead, scores)

    def _play_out(self, game: Game[Any], place: int, instead: Action | None) -> list[float]:
        game, first = copy.deepcopy(game), self._steps[place]
        actions = {**first.actions, self._slot: instead}
        game.step(first.kind, {slot: action for slot, action in actions.items() if action is not None})
        for step in self._steps[place + 1 :]:
            if game.turn >= game.turns:
                break
            due = [made.slot for made in step.decisions] if step.kind.advisory else game.due(step.kind)
            actions = {slot: self._action_of(game, step, slot) for slot in due}
            game.step(step.kind, {slot: action for slot, action in actions.items() if action is not None})
        return game.scores()

    def _action_of(self, game: Game[Any], step: Step, slot: int) -> Action | None:
        """A seat that repeats itself falls back where its old action has become illegal, or it had none."""
        if policy := self._policies.get(slot):
            return _decide(game, policy, step.kind, slot)
        if (made := step.decision_of(slot)) is None:
            return game.fallback(step.kind, slot, Cause.AWAY)
        if not (action := made.action):
            return action
        try:
            return game.accept(step.kind, slot, action)
        except Illegal:
            return game.fallback(step.kind, slot, Cause.ILLEGAL)


def _decide(game: Game[Any], policy: Decide, kind: AskKind, slot: int) -> Action | None:
    return None if kind.advisory else game.accept(kind, slot, fields_of(policy(game.view(slot), kind.name)))


def _is_as_recorded(action: Action | None, kind: AskKind, recorded: Action | None) -> bool:
    """A replay holds an action as JSON, and without its private fields."""
    if action is None or action == recorded:
        return action == recorded
    return as_recorded(kind, action) == recorded
