"""How one round came out: its teams ranked, beside programs on the same seed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median, median_low
from typing import Any, NamedTuple

from cogpit.classroom.record import Round, stand_in_turns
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
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import Replay
from cogpit_referee.replay.steps import steps_in, walk

# A team is wild if its cost, and the peak of its chart, are both so many times the middle team's.
WILD = 5


class StoredTeam(NamedTuple):
    """One team's match, as far as it got."""

    number: int
    name: str
    replay: Replay
    run: Run[Any]
    # Its folder, from the class's.
    match: str = ""

    @property
    def people(self) -> list[int]:
        """The slots in which people could play."""
        kinds = [card["kind"] for card in self.replay.header["seats"]]
        return [
            slot
            for slot in seats_in_order(self.run.game)
            if kinds[slot] in KINDS and KINDS[kinds[slot]].person
        ]

    def share_of_people(self, turns: int) -> float:
        """Of so many first turns of all its seats, those that people played themselves."""
        turns = min(turns, self.run.game.turn)
        missed = sum(turn < turns for slot in self.people for turn in stand_in_turns(self.replay, slot))
        return (turns * len(self.people) - missed) / (turns * len(self.run.game.slots) or 1)


class StoredRound(NamedTuple):
    # From 1.
    number: int
    teams: Sequence[StoredTeam]
    # The names of the teams whose replays cannot be read.
    damaged: Sequence[str] = ()
    # What the class's record has of it, where there is one.
    terms: Round | None = None


@dataclass(frozen=True)
class Entry:
    """A team, over the turns on which teams are ranked."""

    team: StoredTeam
    run: Run[Any]
    result: float
    # None if it did not finish those turns, or if its people left them all to stand-ins.
    rank: int | None


@dataclass(frozen=True)
class Yardstick:
    """A reference, over those turns."""

    name: str
    about: str
    runs: Sequence[Run[Any]]
    # The mean of its runs'.
    result: float


class Outcome:
    """A round in which at least one team has a match. All have the same seed and settings."""

    def __init__(self, stored: StoredRound, turns: int | None = None) -> None:
        """Over so many turns, or else over those on which its teams are ranked."""
        self.stored = stored
        self._sample = stored.teams[0].replay
        self.settings = self._sample.header["settings"]
        # It has not been played.
        self.game = verifying.new_game(self._sample, self.settings)
        self.lesson = lesson_of(self.game.name)
        self.turns = turns or _turns_to_rank(stored)
        self.entries = self._ranked()
        self.ranked = [entry for entry in self.entries if entry.rank]
        self.middle_result = median(entry.result for entry in self.ranked)
        references = self.lesson.references(self.game)
        # Teams are measured against this one.
        self.standard = self.measure(references[0], self.settings)
        self.yardsticks = [self.standard]
        for reference in references[1:]:
            yardstick = self.measure(reference, self.settings)
            if not reference.is_expert or self.is_better(yardstick.result, self.standard.result):
                self.yardsticks.append(yardstick)

    def is_better(self, result: float, other: float) -> bool:
        return result < other if self.lesson.lowest_wins else result > other

    def measure(self, reference: Reference, settings: Mapping[str, object]) -> Yardstick:
        """What it does on this round's seed, under those settings."""
        runs = [
            simulated(verifying.new_game(self._sample, settings), team, self.turns)
            for team in reference.teams
        ]
        return Yardstick(
            reference.name, reference.about, runs, fmean(self.lesson.result(run.game) for run in runs)
        )

    def _ranked(self) -> list[Entry]:
        """The best first. Equal results share a rank."""
        teams = self.stored.teams
        runs = [
            team.run if team.run.game.turn <= self.turns else played(team.replay, self.turns)
            for team in teams
        ]
        results = [self.lesson.result(run.game) for run in runs]
        finished = [place for place, run in enumerate(runs) if run.game.turn == self.turns]
        attended = [place for place in finished if teams[place].share_of_people(self.turns)]
        # A team of programs is ranked, but not one that stand-ins played for, beside any that people played.
        ranked = [place for place in finished if not attended or place in attended or not teams[place].people]
        entries = []
        for place, (team, run, result) in enumerate(zip(teams, runs, results, strict=True)):
            rank = 1 + sum(self.is_better(results[other], result) for other in ranked)
            entries.append(Entry(team, run, result, rank if place in ranked else None))
        return sorted(entries, key=lambda entry: entry.rank or len(entries) + 1)

    @cached_property
    def typical(self) -> list[Entry]:
        """The ranked teams, less any so wild that a mean would show nothing else."""
        if not self.lesson.lowest_wins:
            return self.ranked
        peaks = [peak_of(self.lesson.chart(entry.run)) for entry in self.ranked]
        most_cost, most_peak = (
            WILD * median_low(entry.result for entry in self.ranked),
            WILD * median_low(peaks),
        )
        return [
            entry
            for entry, peak in zip(self.ranked, peaks, strict=True)
            if entry.result <= most_cost or peak <= most_peak
        ]

    def habits_of(self, entry: Entry, slot: int) -> list[Habit] | None:
        """In a team that did no worse than the standard, nothing counts as a fault."""
        did_worse = entry.rank is None or self.is_better(self.standard.result, entry.result)
        return self.lesson.habits(self.own_decisions(entry.team, slot) if did_worse else iter(()))

    def own_decisions(self, team: StoredTeam, slot: int) -> Iterator[Decided]:
        """Without the stand-in's."""
        game = verifying.new_game(team.replay, self.settings)
        for step in walk(game, steps_in(team.replay.turns, game.kinds)):
            made = step.decision_of(slot)
            if made and made.action and not made.cause:
                yield Decided(game.view(slot), made.action)


def _turns_to_rank(stored: StoredRound) -> int:
    """Those that the teacher chose, or else those that all teams finished, so that playing fewer is no gain.

    A team that got less than half as far as the middle team of people cuts nobody short.
    """
    lengths = [len(team.replay.turns) for team in stored.teams]
    if stored.terms and stored.terms.ranked_turns:
        return min(stored.terms.ranked_turns, max(lengths))
    usual = median_low([len(team.replay.turns) for team in stored.teams if team.people] or lengths)
    return min(length for length in lengths if length and 2 * length >= usual)


def peak_of(lines: Sequence[Line]) -> float:
    """At least 0."""
    return max([0, *(value for line in lines for value in line.values)])
