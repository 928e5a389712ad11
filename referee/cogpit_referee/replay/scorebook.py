"""Turns decisions into the replay's lines and each seat's tally."""

import hashlib
import json
import operator
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Event, Game
from cogpit_referee.replay.formats import MatchFacts, ModelUsage, Move, Results, SeatCard, SeatResult, Turn
from cogpit_referee.seats.faults import Fault

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode
_slot = operator.itemgetter(0)


class Decision(NamedTuple):
    slot: int
    # None when the turn is skipped.
    action: Action | None
    # Set when the decision was not the player's own.
    cause: Cause | None = None


class Tally(NamedTuple):
    """What a seat's results say of its decisions."""

    decisions: int
    fallbacks: dict[str, int]
    stats: dict[str, Any]


def state_hash(game: Game[Any]) -> str:
    return hashlib.sha256(_canonical(game.state()).encode()).hexdigest()[:16]


def missed_stat(kind: AskKind) -> str:
    """The name under which a seat's stats count the asks of this kind that it missed."""
    return f"missed_{kind.name}s"


class Scorebook:
    """Steps a game, for a match that is being played or one that is simulated again."""

    def __init__(self, game: Game[Any]) -> None:
        self.game = game
        self._moves: list[Move] = []
        self._events: list[Event] = []
        self._causes: dict[AskKind, list[Counter[Cause | None]]] = {
            kind: [Counter() for _ in game.slots] for kind in game.kinds
        }

    @property
    def reason(self) -> str:
        """Why the match ended, once it has."""
        return "complete" if self.game.turn == self.game.turns else "deadline"

    def apply(self, kind: AskKind, decisions: Iterable[Decision]) -> None:
        actions = {}
        for slot, action, cause in sorted(decisions, key=_slot):
            self._causes[kind][slot][cause] += 1
            if cause:
                self._events.append(
                    {"type": "fallback", "slot": slot, "kind": kind.name, "cause": str(cause)}
                )
            if action is not None:
                actions[slot] = action
                if kind.private:
                    action = {key: value for key, value in action.items() if key not in kind.private}
            self._moves.append({"slot": slot, "kind": kind.name, "action": action})
        self._events += self.game.step(kind, actions)

    def close_turn(self) -> Turn:
        game = self.game
        turn = Turn(
            turn=game.turn - 1,
            actions=self._moves,
            events=self._events,
            scores=game.scores(),
            hash=state_hash(game),
        )
        self._moves, self._events = [], []
        return turn

    def tally(self, slot: int) -> Tally:
        """A seat that was asked for advisory decisions is judged by those, so that many good moves
        cannot hide a few failed plans. What it missed of the others goes into its stats."""
        advised = any(kind.advisory and causes[slot] for kind, causes in self._causes.items())
        counted: Counter[Cause | None] = Counter()
        stats = self.game.stats(slot)
        for kind, causes in self._causes.items():
            if kind.advisory == advised:
                counted += causes[slot]
            elif advised:
                stats[missed_stat(kind)] = causes[slot].total() - causes[slot][None]
        fallbacks = {str(cause): counted[cause] for cause in sorted(filter(None, counted))}
        return Tally(counted.total(), fallbacks, stats)

    def result_of(self, card: SeatCard, model: ModelUsage, faults: Mapping[str, Fault]) -> SeatResult:
        """`faults` has the kind of each, by its description."""
        decisions, fallbacks, stats = self.tally(card["slot"])
        score = self.game.scores()[card["slot"]]
        result = SeatResult(
            **card,  # type: ignore[typeddict-item]  # mypy wants the field that is not required, too
            score=score,
            decisions=decisions,
            fallbacks=fallbacks,
            stats=stats,
            model=model,
            faults=list(faults),
        )
        if faults:
            result["fault_kinds"] = list(map(str, faults.values()))
        return result

    def results(self, facts: MatchFacts, seats: list[SeatResult]) -> Results:
        game = self.game
        return Results(**facts, reason=self.reason, turns=game.turn, summary=game.summary(), seats=seats)
