"""What a game tells people: its rules before they play, and its figures afterwards."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import entry_points
from statistics import fmean
from typing import Any, Generic, NamedTuple, TypeVar

from cogpit.formatting import Report
from cogpit_baselines.registry import Baseline, baseline, find_baseline
from cogpit_referee.game import Game

G = TypeVar("G", bound=Game[Any])


class Run(NamedTuple, Generic[G]):
    """One team's play, real or simulated, up to some turn."""

    game: G
    # The mean of its seats' scores at the start, and after each turn.
    scores: Sequence[float]


class Line(NamedTuple):
    """A line of a chart, with a value for each turn."""

    name: str
    values: Sequence[float]
    # It is what the other lines should follow.
    dashed: bool = False


class Reference(NamedTuple):
    """Programs that play the same seed, for scale. Where it has several teams, their mean is shown."""

    name: str
    about: str
    # Each has a baseline for each role.
    teams: Sequence[Mapping[str, Baseline]]


class Lesson(Generic[G]):
    """This one suits any game. A game's own subclass has better words and figures."""

    # What teams are ranked by.
    measure = "team score"
    lowest_wins = False
    chart_title = "Team score so far"
    # The title of the table of `figures`, and how to read it.
    figures_title = figures_note = ""
    # Those of `figures` that a study draws as one line, and what that line shows.
    profile: tuple[str, ...] = ()
    profile_title = ""
    # Fields of an action that mean nothing to a person, and are left out of the CSV.
    unlisted: tuple[str, ...] = ()

    def guide(self, settings: Any, role: str) -> list[str]:
        """The rules for a person, in paragraphs. It is given only the public settings, so it cannot leak."""
        return []

    def constants(self, settings: Any, role: str) -> dict[str, float]:
        """The figures in those rules with which the seat's page reckons."""
        return {}

    def result(self, game: G) -> float:
        return fmean(game.scores())

    def figures(self, game: G) -> dict[str, float | None]:
        return {}

    def chart(self, run: Run[G]) -> list[Line]:
        return [Line(self.measure, run.scores)]

    def references(self, game: G) -> list[Reference]:
        name, _ = find_baseline(game.name, game.explained_against or "")
        return [whole_team(game, name, "is a program")]

    def columns(self, game: G, slot: int, turn: int) -> dict[str, object]:
        """More columns for that decision's row of the CSV, from the finished game."""
        return {}

    def columns_before(self, game: G, slot: int) -> dict[str, object]:
        """For the table `turns`, more from the game as it stands before that turn."""
        return {}

    def on_the_score(self, game: G, slot: int) -> Report:
        """How a seat's score comes about."""
        return []


def whole_team(game: Game[Any], name: str, about: str) -> Reference:
    """That baseline in every seat."""
    return Reference(name, f"{name} {about}.", [dict.fromkeys(game.role_names, baseline(game.name, name))])


@cache
def lesson_of(game: str) -> Lesson[Any]:
    own: list[type[Lesson[Any]]] = [entry.load() for entry in entry_points(group="cogpit.lessons", name=game)]
    return own[0]() if own else Lesson()
