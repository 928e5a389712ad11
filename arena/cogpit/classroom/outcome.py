"""Works out how one round of a class came out: its teams' ranks, and what programs score on the same seed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median, median_low
from typing import Any, NamedTuple

from cogpit.classroom.record import Round, stand_in_turns
from cogpit.classroom.rounds import STAND_IN
from cogpit.players.kinds import KINDS
from cogpit.reports.lessons import (
    Decided,
    Habit,
    Line,
    Reference,
    Run,
    lesson_of,
    played,
    seats_in_order,
    simulated,
)
from cogpit.stats.intervals import ranks_of
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import Replay
from cogpit_referee.replay.steps import steps_in, walk

# A team is an outlier if its cost and the peak of its chart both exceed this many times the median team's.
OUTLIER_FACTOR = 5


class StoredTeam(NamedTuple):
    """One team's match as read from disk, with as many turns as it played."""

    number: int
    name: str
    replay: Replay
    run: Run[Any]
    # The match's folder, relative to the class's folder.
    match: str = ""

    @property
    def people(self) -> list[int]:
        """Returns the slots of the seats that were meant for people, in the order of their roles."""
        kinds = [card["kind"] for card in self.replay.header["seats"]]
        return [
            slot
            for slot in seats_in_order(self.run.game)
            if kinds[slot] in KINDS and KINDS[kinds[slot]].person
        ]

    def share_of_people(self, turns: int) -> float:
        """Returns the fraction of the team's seat-turns, in the first `turns` turns, that people played themselves."""
        turns = min(turns, self.run.game.turn)
        missed = sum(turn < turns for slot in self.people for turn in stand_in_turns(self.replay, slot))
        return (turns * len(self.people) - missed) / (turns * len(self.run.game.slots) or 1)


class Stint(NamedTuple):
    """A stint is the time for which one student had one seat in a round of a class."""

    name: str
    slot: int
    # Of the turns on which teams are ranked, those that the student played, and no stand-in.
    played: Sequence[int]


class StoredRound(NamedTuple):
    """One round of a class as read from disk, with the match of each team."""

    # Rounds are numbered from 1.
    number: int
    teams: Sequence[StoredTeam]
    # The names of the teams whose replays cannot be read.
    damaged: Sequence[str] = ()
    # The round in the class's record. It is None for a single match, or if `private/` is missing.
    record: Round | None = None


@dataclass(frozen=True)
class TeamResult:
    """One team's result and rank, over the turns on which the round's teams are ranked."""

    team: StoredTeam
    run: Run[Any]
    result: float
    # The rank is None if the team did not finish those turns, or if stand-ins played them all for its people.
    rank: int | None


@dataclass(frozen=True)
class ReferenceResult:
    """The simulated matches and mean result of a program that teams are compared with, over the same turns."""

    name: str
    about: str
    runs: Sequence[Run[Any]]
    # The mean result of the runs.
    result: float


class Outcome:
    """The results of one round of a class: its ranked teams, and what built-in programs score on the same seed."""

    def __init__(self, stored: StoredRound, turns: int | None = None) -> None:
        """Ranks the round's teams on their first `turns` turns.

        The round must have at least one match. By default it uses the turns that the teacher chose, or else the
        turns that the teams all finished.
        """
        self.stored = stored
        self._first_replay = stored.teams[0].replay
        self.settings = self._first_replay.header["settings"]
        # This game is never played. It gives the roles and the rules.
        self.game = verifying.new_game(self._first_replay, self.settings)
        self.lesson = lesson_of(self.game.name)
        self.turns = turns or _turns_to_rank(stored)
        self.entries = self._ranked()
        self.ranked = [entry for entry in self.entries if entry.rank]
        students = {entry.team.number: self._students_in(entry.team) for entry in self.ranked}
        self.has_students = any(students.values())
        # By ranked team, the slots that the class's averages cover. If no student played enough, that is all of them.
        self.counted = students if self.has_students else {team: list(self.game.slots) for team in students}
        # Every mean and median of the class is over `typical`: the teams with a counted seat, without the outliers.
        of_the_class = [entry for entry in self.ranked if self.counted[entry.team.number]]
        self.outliers = self._outliers_among(of_the_class)
        self.typical = [entry for entry in of_the_class if not any(entry is other for other in self.outliers)]
        self.middle_result = median(entry.result for entry in self.typical)
        references = self.lesson.references(self.game)
        # Teams' results are given relative to this reference.
        self.benchmark = self.measure(references[0], self.settings)
        self.references = [self.benchmark]
        for reference in references[1:]:
            measured = self.measure(reference, self.settings)
            if not reference.is_expert or self.is_better(measured.result, self.benchmark.result):
                self.references.append(measured)

    def as_text(self, result: float | None) -> str:
        """Returns the result of a team or a program as it is written on every slide and page. None becomes ""."""
        return self.lesson.precision(self.game).single(result)

    def is_better(self, result: float, other: float) -> bool:
        return result < other if self.lesson.lowest_wins else result > other

    def measure(self, reference: Reference, settings: Mapping[str, object]) -> ReferenceResult:
        """Simulates the reference program on this round's seed and turns under `settings`, and returns its result."""
        runs = [
            simulated(verifying.new_game(self._first_replay, settings), team, self.turns)
            for team in reference.teams
        ]
        return ReferenceResult(
            reference.name, reference.about, runs, fmean(self.lesson.result(run.game) for run in runs)
        )

    def _ranked(self) -> list[TeamResult]:
        """Returns every team's result and rank, the best first and the unranked last. Equal results share a rank."""
        teams = self.stored.teams
        runs = [
            team.run if team.run.game.turn <= self.turns else played(team.replay, self.turns)
            for team in teams
        ]
        results = [self.lesson.result(run.game) for run in runs]
        finished = [index for index, run in enumerate(runs) if run.game.turn == self.turns]
        attended = [index for index in finished if teams[index].share_of_people(self.turns)]
        # A team left wholly to stand-ins is ranked only if people played in no team. A team of programs always is.
        ranked = [index for index in finished if not attended or index in attended or not teams[index].people]
        sign = -1 if self.lesson.lowest_wins else 1
        ranks = dict(zip(ranked, ranks_of([sign * results[index] for index in ranked]), strict=True))
        entries = [
            TeamResult(team, runs[index], results[index], ranks.get(index))
            for index, team in enumerate(teams)
        ]
        return sorted(entries, key=lambda entry: entry.rank or len(entries) + 1)

    def stints_in(self, team: StoredTeam) -> list[Stint]:
        """Returns a stint for each student who had a seat in the team, in the order of the roles and then of time."""
        stints, turns = [], range(min(self.turns, team.run.game.turn))
        for slot in team.people:
            holders = {0: team.replay.header["seats"][slot]["name"]}
            if record := self.stored.record:
                holders = dict(sorted(record.teams[team.number][slot].holders.items())) or holders
            by_turn = [
                next((holders[since] for since in reversed(holders) if since <= turn), None) for turn in turns
            ]
            missed = set(stand_in_turns(team.replay, slot))
            for name in dict.fromkeys(holders.values()):
                own = [turn for turn in turns if by_turn[turn] == name and turn not in missed]
                stints.append(Stint(name, slot, own))
        return [stint for stint in stints if stint.played or stint.name != STAND_IN]

    def _students_in(self, team: StoredTeam) -> list[int]:
        """Returns the slots that one student played in at least half of the turns that count."""
        return list(
            dict.fromkeys(each.slot for each in self.stints_in(team) if 2 * len(each.played) >= self.turns)
        )

    def _outliers_among(self, entries: Sequence[TeamResult]) -> list[TeamResult]:
        """Returns the teams whose huge costs would dominate a mean. If the result is no cost, there are none."""
        if not self.lesson.lowest_wins:
            return []
        peaks = [peak_of(self.lesson.chart(entry.run)) for entry in entries]
        most_cost = OUTLIER_FACTOR * median_low(entry.result for entry in entries)
        most_peak = OUTLIER_FACTOR * median_low(peaks)
        return [
            entry
            for entry, peak in zip(entries, peaks, strict=True)
            if entry.result > most_cost and peak > most_peak
        ]

    def counted_seats(self) -> list[tuple[TeamResult, int]]:
        """Returns each seat that the class's averages cover, as its team and its slot."""
        return [(entry, slot) for entry in self.typical for slot in self.counted[entry.team.number]]

    def is_examined(self, entry: TeamResult) -> bool:
        """Returns whether faults are looked for in the team. In most games, it must have lost to the benchmark."""
        did_worse = entry.rank is None or self.is_better(self.benchmark.result, entry.result)
        return did_worse or not self.lesson.habits_need_a_loss

    def habits_of(self, entry: TeamResult, stint: Stint) -> list[Habit] | None:
        """Returns the kinds of mistake found in one student's play, or None if this game has no such analysis."""
        return self.lesson.habits(
            self._own_decisions(entry.team, stint) if self.is_examined(entry) else iter(())
        )

    def _own_decisions(self, team: StoredTeam, stint: Stint) -> Iterator[Decided]:
        game = verifying.new_game(team.replay, self.settings)
        for step in walk(game, steps_in(team.replay.turns[: self.turns], game.kinds)):
            made = step.decision_of(stint.slot)
            if made and made.action and step.turn in stint.played:
                yield Decided(game.view(stint.slot), made.action)


def _turns_to_rank(stored: StoredRound) -> int:
    """Returns the number of turns on which a round's teams are ranked.

    That is the teacher's choice, capped at the longest match. Otherwise it is the fewest turns that any team played,
    ignoring teams that played none, or under half as many as the median team that has seats for people.
    """
    lengths = [len(team.replay.turns) for team in stored.teams]
    if stored.record and stored.record.ranked_turns:
        return min(stored.record.ranked_turns, max(lengths))
    usual = median_low([len(team.replay.turns) for team in stored.teams if team.people] or lengths)
    return min(length for length in lengths if length and 2 * length >= usual)


def peak_of(lines: Sequence[Line]) -> float:
    """Returns the highest value on any of the lines, or 0 if no value is positive."""
    return max([0, *(value for line in lines for value in line.values)])
