"""What `explain` needs of a game: a way to study one seat of one match, and a way to pool many studies."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Generic, NamedTuple, TypeVar

from cogpit.formatting import Link, Report, counted
from cogpit.reports.league import match_title
from cogpit.stats.intervals import Estimate, estimate
from cogpit.stats.standings import Score
from cogpit_referee.game import Action, Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.formats import Turn
from cogpit_referee.replay.reading import Replay
from cogpit_referee.replay.records import encode

# How many decisions, matches or habits a report lists.
LISTED = 5
# The fields of an action that are words, and no part of the play.
TALK = ("say", "notes")

Study = TypeVar("Study")


class Findings(NamedTuple):
    """An explanation: for a program, and for a reader."""

    data: dict[str, Any]
    report: Report


class Case(NamedTuple, Generic[Study]):
    """The study of one of a player's seats in a league."""

    seat: Score
    partner: str
    study: Study

    @property
    def names(self) -> dict[str, Any]:
        """What says which seat of which match it is."""
        seat = self.seat
        where = {"match": seat.match, "slot": seat.slot, "seed_index": seat.seed_index}
        return {**where, "role": seat.role, "partner": self.partner}

    def link(self, turn: int | None = None) -> Link:
        seat = self.seat
        return Link(match_title(seat, self.partner), seat.match, seat.slot, turn)


@dataclass(frozen=True)
class Analyst(ABC, Generic[Study]):
    """An analyst and its studies are sent between processes, so they hold only plain data."""

    game: type[Game[Any]]
    # The baseline that a player is measured against, or "" in a game that is too chaotic for that.
    reference: str = ""
    rank_by: str = "own"

    @abstractmethod
    def study(self, replay: Replay, slot: int) -> Study: ...

    @abstractmethod
    def of_match(self, study: Study, player: str) -> Findings: ...

    @abstractmethod
    def of_many(self, cases: Sequence[Case[Study]], player: str) -> Findings: ...

    def deed(self, action: Action) -> str:
        """What an action does, in the game's words and without its talk."""
        return encode({key: value for key, value in action.items() if key not in TALK})

    def score_in(self, scores: Sequence[float], slot: int) -> float:
        return fmean(scores) if self.rank_by == "team" else scores[slot]

    def scorer(self, player: str) -> str:
        """Whose score that is."""
        return f"The team of {player}" if self.rank_by == "team" else player

    def when(self, turn: int) -> str:
        """As the seat's prompt has it."""
        return self.game.named_turn(turn)


def per_match(cases: Iterable[Case[Study]], value: Callable[[Case[Study]], float]) -> Estimate:
    """The mean of a value, with an interval over the seeds."""
    by_seed = grouped(cases, lambda case: str(case.seat.seed_index))
    return estimate([fmean(map(value, on_a_seed)) for on_a_seed in by_seed.values()])


def extent(cases: Sequence[Case[Study]]) -> str:
    """Beside copies of itself, a player has several seats in a match, and each is studied by itself."""
    matches = len({case.seat.match for case in cases})
    over = f"Over {counted(matches, 'match', 'matches')}"
    return over if len(cases) == matches else f"{over}, taking its {len(cases)} seats one at a time"


def grouped(cases: Iterable[Case[Study]], key: Callable[[Case[Study]], str]) -> dict[str, list[Case[Study]]]:
    groups = defaultdict(list)
    for case in cases:
        groups[key(case)].append(case)
    return groups


def side_by_side(analyst: Analyst[Any], replays: tuple[Replay, Replay], slot: int) -> dict[str, Any]:
    """By turn, what each did, and the first turn in which they do different things. Talk does not count for that."""
    first, second = (replay.header for replay in replays)
    if (first["seed"], first["settings"]) != (second["seed"], second["settings"]):
        raise Mistake("those two matches were not played on the same seed")
    turns = list(zip(*(replay.turns for replay in replays), strict=False))
    deeds = [["; ".join(_deeds(analyst, turn, slot)) for turn in both] for both in turns]
    # A turn's last ask is the one that every kind of player answers.
    plays = ([_deeds(analyst, turn, slot)[-1:] for turn in both] for both in turns)
    parting = next((number for number, (one, other) in enumerate(plays) if one != other), None)
    return {"slot": slot, "deeds": deeds, "parting": parting, "byTeam": analyst.rank_by == "team"}


def _deeds(analyst: Analyst[Any], turn: Turn, slot: int) -> list[str]:
    return [
        analyst.deed(move["action"]) for move in turn["actions"] if move["slot"] == slot and move["action"]
    ]
