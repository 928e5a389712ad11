"""Defines a game's lesson, which explains its rules and results to people, and builds the runs that it measures."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.metadata import entry_points
from statistics import fmean
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeVar

from cogpit.formatting import Precision, Report
from cogpit.match.simulate import planners_among, play_policies
from cogpit_baselines.registry import Baseline, baseline, find_baseline, taking_kind
from cogpit_proto.games.speech import Claim
from cogpit_referee.game import Action, Game, advance
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import Replay
from cogpit_referee.replay.steps import Step

G = TypeVar("G", bound=Game[Any])


class Run(NamedTuple, Generic[G]):
    """One team's match, real or simulated, as it stood after some turn."""

    game: G
    # The mean of its seats' scores at the start, and after each turn.
    scores: Sequence[float]


class Line(NamedTuple):
    """A named line of a chart, with a value for each turn."""

    name: str
    values: Sequence[float]
    # A dashed line is a target that the other lines should follow, such as demand.
    dashed: bool = False


class Reference(NamedTuple):
    """Baseline programs that play the same seed as a class of students, to compare the students' results with.

    If a reference has several teams, their mean result is shown.
    """

    name: str
    about: str
    # Each team maps every role to a baseline.
    teams: Sequence[Mapping[str, Baseline]]
    # An expert is shown only if it does better than the lesson's first reference.
    is_expert: bool = False


class Variant(NamedTuple):
    """A named set of changes to a game's settings, which a teacher can choose."""

    name: str
    # None puts a setting back to its default.
    settings: Mapping[str, object]
    # The keys of the lesson's `hideable` that this variant keeps off the students' pages.
    hidden: tuple[str, ...] = ()


class Decided(NamedTuple):
    """One decision that a seat made itself, not by fallback: the view that it had, and the action that it took."""

    view: Any
    action: Action


class Habit(NamedTuple):
    """A kind of mistake that was found in one seat's decisions, with the words that explain it."""

    # The name completes the sentence "They ...".
    name: str
    # Why it is a fault, for the class.
    lesson: str
    # What happened, addressed to "you".
    report: Report


class StudyTable(NamedTuple):
    """A table of a game's own about the matches of one cell. A study shows it, and writes it as a CSV file."""

    # The file's name, without `.csv`.
    name: str
    title: str
    # How its figures were worked out.
    note: str
    columns: Sequence[str]
    # A row may lack a column, which is then empty.
    rows: list[dict[str, Any]]
    # If so, it is shown as a chart. Its three columns are the name of a line, the turn, and the value.
    is_a_chart: bool = False


class Lesson(Generic[G]):
    """The texts, figures and charts with which a game is explained to people, before and after they play.

    This base class works for any game, and a game can subclass it to say more.
    """

    # The name of the result by which teams are ranked.
    measure = "team score"
    lowest_wins = False
    chart_title = "Team score so far"
    # The title of the table of `figures`, and how to read it.
    figures_title = figures_note = ""
    # The keys of `figures` that a study draws as one line, and that line's title.
    profile: tuple[str, ...] = ()
    profile_title = ""
    # Fields of an action that mean nothing to a person, and are left out of the CSV.
    unlisted: tuple[str, ...] = ()
    # The baseline that plays a class's free seats, if it is not the game's default one.
    stand_in = ""
    # The variants that a teacher is offered for the first round.
    presets: Sequence[Variant] = ()
    # The key and description of each thing that a teacher can keep off the students' pages.
    hideable: Mapping[str, str] = MappingProxyType({})
    # Settings that the teacher's page leaves out.
    technical: tuple[str, ...] = ()
    # The settings that the seed draws unless they are given, and the others that set how hard a round is.
    drawn: tuple[str, ...] = ()
    scenario: tuple[str, ...] = ()
    # A word for what `drawn` and `scenario` decide together, such as "demand".
    luck = "random events"
    # The title of the bars of `by_role`.
    by_role_title = "Score by role"
    # The title of the chart that has each student's `point`.
    points_title = ""
    # Whether `habits` looks only at teams that did worse than the first of `references`.
    habits_need_a_loss = True

    def guide(self, settings: Any, role: str) -> list[str]:
        """Returns the rules for a person in that role, as paragraphs.

        It is given only the public settings, so it cannot reveal a hidden one.
        """
        return []

    def briefing(self, settings: Any) -> list[str]:
        """Returns the rules for the whole class, as a few short paragraphs. It is given only public settings."""
        return []

    def changes(self, game: G) -> list[Variant]:
        """Returns the rule changes that a teacher is offered for the class's next match, after this game."""
        return []

    def anew(self, game: G, seed: int) -> dict[str, object]:
        """Returns the settings to change so that the class's next match, on `seed`, has other luck than this game.

        A value of None resets a setting, so that the seed draws it again.
        """
        return dict.fromkeys(self.drawn)

    def constants(self, settings: Any, role: str) -> dict[str, float]:
        """Returns the named numbers from the rules that a person's page needs for its own calculations."""
        return {}

    def result(self, game: G) -> float:
        return fmean(game.scores())

    def precision(self, game: G) -> Precision:
        """Returns how a team's `result`, and each seat's part of it, is written on every slide and page."""
        return Precision.of_scores(game.name)

    def figures(self, game: G) -> dict[str, float | None]:
        return {}

    def figure_precision(self, name: str) -> Precision:
        """Returns how the value with that name in `figures` is written. By default, a whole number has no decimals."""
        return Precision(2, is_a_count=True)

    def chart(self, run: Run[G]) -> list[Line]:
        return [Line(self.measure, run.scores)]

    def charts(self, run: Run[G]) -> dict[str, list[Line]]:
        """Returns all the charts of one team's match, by title. The review after play also draws the class's means."""
        return {self.chart_title: self.chart(run)}

    def study_tables(self, games: Sequence[G]) -> list[StudyTable]:
        """Returns the figures that papers on this game report, from the finished matches of one cell of a study."""
        return []

    def settings_as_rated(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Returns stored settings as they applied in a rated match, which always runs in lockstep."""
        return dict(settings)

    def luck_of(self, game: G) -> object:
        """Returns what makes two matches the same problem, as plain JSON. Training and test examples never share it."""
        return [getattr(game.settings, name) for name in self.drawn] or game.seed

    def by_role(self, game: G) -> dict[str, dict[str, float]]:
        """Returns, for each role, the named parts that add up to the result of one seat in that role."""
        seats = list(zip(game.roles, game.scores(), strict=True))
        return {
            role: {"score": fmean(score for held, score in seats if held == role)} for role in game.role_names
        }

    def parts_of_seat(self, game: G, slot: int) -> dict[str, float]:
        """Returns the named parts that add up to one seat's result. Override it if several seats share a role."""
        parts = self.by_role(game)[game.roles[slot]]
        return {"score": game.scores()[slot]} if list(parts) == ["score"] else parts

    def point(self, game: G, slot: int) -> dict[str, float]:
        """Returns two named figures of the seat, for a chart of the second against the first, or {} for no point."""
        return {}

    def on_the_projector(self, events: Mapping[str, Any]) -> object:
        """Returns what the whole room may see of a match in play, given its latest event of each type, or None."""
        return None

    def riddle(self, game: G) -> Line | None:
        """Returns a hidden series, such as demand, that the class guesses before the debrief reveals it.

        The line's name is the question, and it has a value for each turn played. None means that there is nothing
        to guess.
        """
        return None

    def can_guess(self, game: G, slot: int) -> bool:
        """Returns whether the seat may guess the hidden series from `riddle`, which it may not if it has seen it."""
        return True

    def habits(self, decisions: Iterator[Decided]) -> list[Habit] | None:
        """Returns the kinds of mistake found in one seat's decisions, the most serious first.

        Returns None if this lesson does not look for mistakes.
        """
        return None

    def references(self, game: G) -> list[Reference]:
        """Returns the programs that teams are compared with. The first is the benchmark for their results."""
        name, _ = find_baseline(game.name, game.explained_against or "")
        return [whole_team(game, name, "is a built-in program")]

    def columns(self, game: G, slot: int, turn: int) -> dict[str, object]:
        """Returns extra table columns for the seat's decision in that turn, read from the finished game."""
        return {}

    def closing_columns(self, game: G, slot: int) -> dict[str, object]:
        """Returns the columns of an extra, final CSV row for the seat, or an empty dict for no such row.

        It is for a game in which something still happens after a seat's last decision.
        """
        return {}

    def columns_before(self, game: G, slot: int) -> dict[str, object]:
        """Returns extra columns for the seat's row in the `turns` table, read from the game before that turn."""
        return {}

    def speech_in(self, action: Action) -> str:
        """Returns what that action says to other seats, or ""."""
        return str(action.get("say", ""))

    def claims(self, game: G, slot: int, action: Action) -> list[Claim]:
        """Returns what the action's words state as fact, where the seat can see the truth in this game."""
        return []

    def requests(self, game: G, slot: int, action: Action) -> dict[int, str]:
        """Returns the job that the action's words ask of each other slot. `job_in` says who then takes one."""
        return {}

    def job_in(self, action: Action) -> str:
        """Returns the job that a seat takes with that action, or ""."""
        return ""

    def on_the_score(self, game: G, slot: int) -> Report:
        """Returns a report that tells the seat's player how their score came about."""
        return [f"You scored {Precision.of_scores(game.name).single(game.scores()[slot])}."]


def whole_team(game: Game[Any], name: str, about: str) -> Reference:
    """Returns a team to compare with, with the baseline `name` in every seat. Its description is "NAME ABOUT."."""
    return Reference(name, f"{name} {about}.", [dict.fromkeys(game.role_names, baseline(game.name, name))])


@cache
def lesson_of(game: str) -> Lesson[Any]:
    own: list[type[Lesson[Any]]] = [entry.load() for entry in entry_points(group="cogpit.lessons", name=game)]
    return own[0]() if own else Lesson()


def played(replay: Replay, turns: int | None = None, watchers: Sequence[verifying.Watcher] = ()) -> Run[Any]:
    """Simulates a replay again, and returns the game and its mean scores after `turns` turns, or at its end.

    Raises Mistake if the game's current code does not reproduce those turns.
    """
    kept = replay.turns[:turns]
    try:
        game = verifying.verify_turns(replay, len(kept), watchers).game
    except verifying.Differs as difference:
        raise Mistake(f"{replay.path} does not verify: {difference}") from None
    return Run(game, [fmean(replay.header["scores"]), *(fmean(turn["scores"]) for turn in kept)])


def simulated(game: Game[Any], team: Mapping[str, Baseline], turns: int) -> Run[Any]:
    """Plays up to `turns` turns of a new game with a baseline for each role. Returns it with its mean scores."""
    policies, kind = [taking_kind(team[role]) for role in game.roles], None
    scores = {0: fmean(game.scores())}
    while game.turn < turns and (kind := advance(game, kind, planners_among(policies))):
        play_policies(game, kind, policies)
        scores[game.turn] = fmean(game.scores())
    return Run(game, list(scores.values()))


def lesson_columns(replay: Replay, *watchers: verifying.Watcher) -> dict[tuple[int, int], dict[str, object]]:
    """Returns the extra export columns that the game's `Lesson` gives for a replay, keyed by turn and slot.

    If something still happens after a seat's last decision, that has the number of one more turn.
    """
    lesson, figures = lesson_of(replay.header["game"]), dict[tuple[int, int], dict[str, object]]()

    def note_columns(game: Game[Any], step: Step) -> None:
        for slot in game.slots if step.kind is game.kinds[0] else ():
            figures[step.turn, slot] = lesson.columns_before(game, slot)

    finished = played(replay, watchers=[note_columns, *watchers]).game
    for turn, slot in figures:
        figures[turn, slot] = figures[turn, slot] | lesson.columns(finished, slot, turn)
    closing = {(len(replay.turns), slot): lesson.closing_columns(finished, slot) for slot in finished.slots}
    return figures | {key: columns for key, columns in closing.items() if columns}


def seats_in_order(game: Game[Any]) -> list[int]:
    """Returns the game's slots sorted by the order in which the game lists its roles."""
    return sorted(game.slots, key=lambda slot: game.role_names.index(game.roles[slot]))
