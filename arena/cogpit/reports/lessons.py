"""What a game tells people: its rules before they play, and its figures afterwards."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.metadata import entry_points
from statistics import fmean
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeVar

from cogpit.formatting import Report, plain_figure
from cogpit.match.simulate import play_policies
from cogpit_baselines.registry import Baseline, baseline, find_baseline, taking_kind
from cogpit_referee.game import Action, Game, advance
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import Replay
from cogpit_referee.replay.steps import steps_in, walk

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
    # It is shown only where it does better than the first reference.
    is_expert: bool = False


class Variant(NamedTuple):
    """Some settings that a teacher can choose by one name."""

    name: str
    # None puts a setting back to its default.
    settings: Mapping[str, object]
    # Of the lesson's `hideable`, what it keeps off the students' pages.
    hidden: tuple[str, ...] = ()


class Decided(NamedTuple):
    """One decision that a seat made itself."""

    view: Any
    action: Action


class Habit(NamedTuple):
    """A fault that showed in one seat's decisions."""

    # It completes "They ...".
    name: str
    # Why it is a fault, for the class.
    lesson: str
    # What happened, addressed to "you".
    report: Report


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
    # The baseline that plays a class's free seats, if it is not the game's default one.
    stand_in = ""
    # What a class's first round can be, and by key, what a teacher can keep off the students' pages.
    presets: Sequence[Variant] = ()
    hideable: Mapping[str, str] = MappingProxyType({})
    # Settings that the teacher's page leaves out.
    technical: tuple[str, ...] = ()
    # The settings that the seed draws unless they are given, and the others that say what a team is up against.
    drawn: tuple[str, ...] = ()
    scenario: tuple[str, ...] = ()
    # What all those amount to.
    luck = "luck"
    # The title of the bars of `by_role`.
    by_role_title = "Score by role"

    def guide(self, settings: Any, role: str) -> list[str]:
        """The rules for a person, in paragraphs. It is given only the public settings, so it cannot leak."""
        return []

    def briefing(self, settings: Any) -> list[str]:
        """The rules for the whole room, in a few short paragraphs. It too is given only public settings."""
        return []

    def changes(self, game: G) -> list[Variant]:
        """What can be changed for the round after that one."""
        return []

    def anew(self, game: G, seed: int) -> dict[str, object]:
        """The changes of settings with which a round on that seed has other luck than that game, of the same kind."""
        return dict.fromkeys(self.drawn)

    def constants(self, settings: Any, role: str) -> dict[str, float]:
        """The figures in those rules with which the seat's page reckons."""
        return {}

    def result(self, game: G) -> float:
        return fmean(game.scores())

    def figures(self, game: G) -> dict[str, float | None]:
        return {}

    def chart(self, run: Run[G]) -> list[Line]:
        return [Line(self.measure, run.scores)]

    def charts(self, run: Run[G]) -> dict[str, list[Line]]:
        """By title, all the charts of one team. The debrief also draws their means over the class."""
        return {self.chart_title: self.chart(run)}

    def by_role(self, game: G) -> dict[str, dict[str, float]]:
        """By role, the named parts of one seat's result."""
        seats = list(zip(game.roles, game.scores(), strict=True))
        return {
            role: {"score": fmean(score for held, score in seats if held == role)} for role in game.role_names
        }

    def riddle(self, game: G) -> Line | None:
        """What a class is asked to guess before it is shown, for the turns played. Its name is the question."""
        return None

    def can_guess(self, game: G, slot: int) -> bool:
        """Whether that seat has not seen the answer."""
        return True

    def habits(self, decisions: Iterator[Decided]) -> list[Habit] | None:
        """The faults in one seat's play, the gravest first. None says that this lesson looks for none."""
        return None

    def references(self, game: G) -> list[Reference]:
        """Teams are measured against the first."""
        name, _ = find_baseline(game.name, game.explained_against or "")
        return [whole_team(game, name, "is a program")]

    def columns(self, game: G, slot: int, turn: int) -> dict[str, object]:
        """More columns for that decision's row of the CSV, from the finished game."""
        return {}

    def closing_columns(self, game: G, slot: int) -> dict[str, object]:
        """For a last row of the CSV, where something still happens after a seat's last decision."""
        return {}

    def columns_before(self, game: G, slot: int) -> dict[str, object]:
        """For the table `turns`, more from the game as it stands before that turn."""
        return {}

    def on_the_score(self, game: G, slot: int) -> Report:
        """How a seat's score came about, addressed to "you"."""
        return [f"You scored {plain_figure(game.scores()[slot])}."]


def whole_team(game: Game[Any], name: str, about: str) -> Reference:
    """That baseline in every seat."""
    return Reference(name, f"{name} {about}.", [dict.fromkeys(game.role_names, baseline(game.name, name))])


@cache
def lesson_of(game: str) -> Lesson[Any]:
    own: list[type[Lesson[Any]]] = [entry.load() for entry in entry_points(group="cogpit.lessons", name=game)]
    return own[0]() if own else Lesson()


def played(replay: Replay, turns: int | None = None) -> Run[Any]:
    """A match as it stood after so many turns, or at its end."""
    kept = replay.turns[:turns]
    try:
        game = verifying.verify_turns(replay, len(kept)).game
    except verifying.Differs as difference:
        raise Mistake(f"{replay.path} does not verify: {difference}") from None
    return Run(game, [fmean(replay.header["scores"]), *(fmean(turn["scores"]) for turn in kept)])


def simulated(game: Game[Any], team: Mapping[str, Baseline], turns: int) -> Run[Any]:
    """Plays so many turns of that new game. The team has a baseline for each role."""
    policies, kind = [taking_kind(team[role]) for role in game.roles], None
    scores = {0: fmean(game.scores())}
    while game.turn < turns and (kind := advance(game, kind)):
        play_policies(game, kind, policies)
        scores[game.turn] = fmean(game.scores())
    return Run(game, list(scores.values()))


def true_figures(replay: Replay) -> dict[tuple[int, int], dict[str, object]]:
    """By turn and slot, the columns that the game's lesson gives."""
    finished, game = played(replay).game, verifying.new_game(replay, replay.header["settings"])
    lesson, figures = lesson_of(game.name), {}
    for step in walk(game, steps_in(replay.turns, game.kinds)):
        for slot in game.slots:
            if (step.turn, slot) not in figures:
                figures[step.turn, slot] = lesson.columns_before(game, slot) | lesson.columns(
                    finished, slot, step.turn
                )
    return figures


def seats_in_order(game: Game[Any]) -> list[int]:
    """The slots in the game's own order of roles, such as along a chain."""
    return sorted(game.slots, key=lambda slot: game.role_names.index(game.roles[slot]))
