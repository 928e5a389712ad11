"""The walk over a replay: its decisions in the order in which they were made, and the game as it stood at each."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Game
from cogpit_referee.replay.formats import Move, Turn
from cogpit_referee.replay.scorebook import Decision


class Step(NamedTuple):
    """One kind of ask in one turn, as it was played."""

    turn: int
    kind: AskKind
    decisions: list[Decision]

    @property
    def actions(self) -> dict[int, Action]:
        """By slot, without the seats whose turn was skipped."""
        return {made.slot: made.action for made in self.decisions if made.action is not None}

    def decision_of(self, slot: int) -> Decision | None:
        return next((made for made in self.decisions if made.slot == slot), None)


def moves_in(turn: Turn) -> list[tuple[Move, str | None]]:
    """Each with the cause for which it fell back, if it did. This needs no game, so it reads any replay."""
    if not (fallbacks := [event for event in turn["events"] if event.get("type") == "fallback"]):
        return [(move, None) for move in turn["actions"]]
    causes = {(event.get("slot"), event.get("kind")): event.get("cause") for event in fallbacks}
    return [(move, causes.get((move["slot"], move["kind"]))) for move in turn["actions"]]


def steps_in(turns: Iterable[Turn], kinds: Sequence[AskKind]) -> Iterator[Step]:
    for turn in turns:
        moves = moves_in(turn)
        for kind in kinds:
            decisions = [
                Decision(move["slot"], move["action"], Cause(cause) if cause else None)
                for move, cause in moves
                if move["kind"] == kind.name
            ]
            yield Step(turn["turn"], kind, decisions)


def walk(game: Game[Any], steps: Iterable[Step]) -> Iterator[Step]:
    """Plays the steps on a new game, and pauses before each. It tells the game that no events are needed."""
    game.needs_events = False
    for step in steps:
        yield step
        game.step(step.kind, step.actions)
