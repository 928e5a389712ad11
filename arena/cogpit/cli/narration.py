"""Tells a match in lines of text as it is played, for the log of `docker compose up`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cogpit.formatting import Precision
from cogpit.reports.lessons import lesson_of
from cogpit_referee.game import Action, Game
from cogpit_referee.match.loop import Spectator
from cogpit_referee.replay.formats import Header, Turn
from cogpit_referee.replies import in_quotes
from cogpit_referee.seats.seat import Seat

# A line leaves out a seat's notes, and each choice that it did not make.
_UNTOLD_FIELDS, _UNTOLD_VALUES = ("notes",), ("", "any", "none")


class Narrator(Spectator):
    """A spectator that tells each decision that has a prompt, all speech, and other changes of score."""

    def __init__(self, game: Game[Any], tell: Callable[[str], None]) -> None:
        self._game, self._tell, self._lesson = game, tell, lesson_of(game.name)
        self._told_kinds = {kind.name for kind in game.kinds if kind.prompted}
        self._precision = Precision.of_scores(game.name)

    def begin(self, header: Header, seats: Sequence[Seat]) -> None:
        self._scores = header["scores"]

    def turn(self, turn: Turn) -> None:
        for line in self._lines_of(turn):
            self._tell(f"{self._game.named_turn(turn['turn'])}: {line}")
        self._scores = turn["scores"]

    def _lines_of(self, turn: Turn) -> Iterator[str]:
        told = [
            (self._game.aliases[move["slot"]], move["action"])
            for move in turn["actions"]
            if move["action"] and move["kind"] in self._told_kinds
        ]
        if told:
            yield "; ".join(f"{alias}: {self._deed(action)}" for alias, action in told)
        elif turn["scores"] != self._scores:
            scores = list(map(self._precision.single, turn["scores"]))
            yield (
                f"the team's score is {scores[0]}"
                if len(set(scores)) == 1
                else f"the scores are {', '.join(scores)}"
            )
        for alias, action in told:
            if speech := self._lesson.speech_in(action):
                yield f"{alias} says {in_quotes(speech)}"

    def _deed(self, action: Action) -> str:
        untold = (*_UNTOLD_VALUES, self._lesson.speech_in(action))
        return ", ".join(
            f"{field} {'/'.join(map(str, value)) if isinstance(value, list) else value}"
            for field, value in action.items()
            if field not in _UNTOLD_FIELDS and value not in untold
        )
