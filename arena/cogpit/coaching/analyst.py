"""The interface through which `explain` analyses a game's matches, and the helpers that all analysts share."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Generic, NamedTuple, TypeVar

from cogpit.formatting import Link, Precision, Report, counted
from cogpit.reports.league import match_title
from cogpit.reports.talk import Remark
from cogpit.stats.intervals import Estimate, estimate
from cogpit.stats.standings import Score
from cogpit_referee.game import Action, Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.formats import Turn
from cogpit_referee.replay.reading import Replay
from cogpit_referee.replay.records import encode

# How many decisions, matches or habits a report lists.
LISTED = 5
# The fields of an action that hold free text, and have no effect on the game's state.
TALK = ("say", "notes")

Study = TypeVar("Study")


class Findings(NamedTuple):
    """An explanation in two forms: `data` for programs, and `report` for people."""

    data: dict[str, Any]
    report: Report


class MatchId(str):
    """A match's id in a cell of a table. A terminal shows the match's folder in its place, so that it can be pasted."""


class Blunder(NamedTuple):
    """A decision that is worth keeping as a check of the player."""

    turn: int
    # How bad it was, on any scale that is the same in all the game's matches.
    cost: float
    # What the player did, in a few words.
    what: str
    # By field of the reply, an expectation as a file of cases has it, which that decision does not meet.
    expect: dict[str, dict[str, Any]]


class SeatAnalysis(NamedTuple, Generic[Study]):
    """The analysis (`study`) of a player's seat in one league match, with its score and its partner's name."""

    seat: Score
    partner: str
    study: Study
    # All that was said in that match.
    remarks: Sequence[Remark] = ()
    # Whether each match is a sample, as in a study with one seed. Otherwise all the matches of a seed are one.
    is_a_unit_by_itself: bool = False

    @property
    def unit(self) -> str:
        """Returns the name of the sample that this seat belongs to."""
        return self.seat.match if self.is_a_unit_by_itself else str(self.seat.seed_index)

    @property
    def names(self) -> dict[str, Any]:
        """Returns the fields that identify this seat: its match, slot, seed index, role and partner."""
        seat = self.seat
        where = {"match": seat.match, "slot": seat.slot, "seed_index": seat.seed_index}
        return {**where, "role": seat.role, "partner": self.partner}

    def link(self, turn: int | None = None) -> Link:
        seat = self.seat
        return Link(match_title(seat, self.partner), seat.match, seat.slot, turn)


@dataclass(frozen=True)
class Analyst(ABC, Generic[Study]):
    """Explains one game's matches. It and its analyses are sent between processes, so both must hold plain data."""

    game: type[Game[Any]]
    # The baseline that a player is measured against, or "" in a game that is too chaotic for that.
    reference: str = ""
    rank_by: str = "own"

    @property
    def precision(self) -> Precision:
        """Returns how the game's scores and losses are written."""
        return Precision(self.game.score_decimals, self.game.scores_are_counts)

    @abstractmethod
    def study(self, replay: Replay, slot: int) -> Study: ...

    @abstractmethod
    def of_match(self, study: Study, player: str) -> Findings: ...

    @abstractmethod
    def of_many(self, analyses: Sequence[SeatAnalysis[Study]], player: str) -> Findings: ...

    def blunders(self, study: Study) -> list[Blunder]:
        """Returns the seat's own costly decisions, for `explain --save-cases`."""
        return []

    def deed(self, action: Action) -> str:
        """Returns a short text on what the action does, without its messages and notes. By default it is JSON."""
        return encode({key: value for key, value in action.items() if key not in TALK})

    def score_in(self, scores: Sequence[float], slot: int) -> float:
        return fmean(scores) if self.rank_by == "team" else scores[slot]

    def scorer(self, player: str) -> str:
        """Returns the subject for a sentence about the score: the player, or its team if ranking is by team."""
        return f"The team of {player}" if self.rank_by == "team" else player

    def when(self, turn: int) -> str:
        """Returns the turn's name as the seat's prompt has it, such as "week 3"."""
        return self.game.named_turn(turn)


def per_match(
    analyses: Iterable[SeatAnalysis[Study]], value: Callable[[SeatAnalysis[Study]], float]
) -> Estimate:
    """Averages `value` over each seed's analyses, and returns the mean of those averages with its 95% interval."""
    by_seed = grouped(analyses, lambda analysis: analysis.unit)
    return estimate([fmean(map(value, on_a_seed)) for on_a_seed in by_seed.values()])


def extent(analyses: Sequence[SeatAnalysis[Study]]) -> str:
    """Returns a report's opening, such as "Over 12 matches". It adds the number of seats if that is greater."""
    matches = len({analysis.seat.match for analysis in analyses})
    over = f"Over {counted(matches, 'match', 'matches')}"
    return (
        over
        if len(analyses) == matches
        else f"{over} (in which the player had {len(analyses)} seats, each analysed separately)"
    )


def grouped(
    analyses: Iterable[SeatAnalysis[Study]], key: Callable[[SeatAnalysis[Study]], str]
) -> dict[str, list[SeatAnalysis[Study]]]:
    groups = defaultdict(list)
    for analysis in analyses:
        groups[key(analysis)].append(analysis)
    return groups


def side_by_side(analyst: Analyst[Any], replays: tuple[Replay, Replay], slot: int) -> dict[str, Any]:
    """Returns a slot's actions by turn in two matches, and where they first differ. Raises if seed or settings do."""
    first, second = (replay.header for replay in replays)
    if (first["seed"], first["settings"]) != (second["seed"], second["settings"]):
        raise Mistake("those two matches were not played on the same seed")
    turns = list(zip(*(replay.turns for replay in replays), strict=False))
    deeds = [["; ".join(_deeds(analyst, turn, slot)) for turn in both] for both in turns]
    # Only a turn's last ask is compared, since it is the one that every kind of player answers.
    plays = ([_deeds(analyst, turn, slot)[-1:] for turn in both] for both in turns)
    parting = next((number for number, (one, other) in enumerate(plays) if one != other), None)
    return {"slot": slot, "deeds": deeds, "parting": parting, "byTeam": analyst.rank_by == "team"}


def _deeds(analyst: Analyst[Any], turn: Turn, slot: int) -> list[str]:
    return [
        analyst.deed(move["action"]) for move in turn["actions"] if move["slot"] == slot and move["action"]
    ]
