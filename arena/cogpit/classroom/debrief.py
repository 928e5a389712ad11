"""Puts a debrief's slides in order, and decides which of them each page may be sent."""

import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from cogpit.classroom.changes import change_slides
from cogpit.classroom.outcome import Outcome, Stint, StoredRound, TeamResult
from cogpit.classroom.record import Round
from cogpit.classroom.slides import Json, question_slide, slides_of, truth_slide
from cogpit.formatting import Report, counted, listed
from cogpit.reports.lessons import Line
from cogpit.web.pages import page, report_data
from cogpit_referee.replay.records import write_whole

DEBRIEF_PAGE = "debrief.html"


def _replay_address(match: str) -> str:
    return f"{match}/replay.html"


class GuessQuestion(NamedTuple):
    """A question that a round's students answer with a guess, before any of that round's results are shown."""

    outcome: Outcome
    riddle: Line
    # The students who have not seen the answer.
    guessers: frozenset[int]
    # The round in the class's record, where the guesses are stored.
    record: Round


class Debrief:
    """The slides and personal reports that follow a class's rounds.

    No live page is sent a slide that comes after a question whose answer is still hidden.
    """

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self._outcomes = outcomes
        questions = filter(None, map(_question_of, outcomes))
        self._questions = {question.outcome.stored.number: question for question in questions}
        self._by_round = {}
        for outcome in outcomes:
            changes = change_slides(outcomes[0], outcome) if outcome is not outcomes[0] else []
            self._by_round[outcome.stored.number] = [
                slide.as_json() for slide in (*slides_of(outcome), *changes)
            ]
        self._people = [person for outcome in outcomes for person in _personal_reports(outcome)]
        self._arrange()

    @classmethod
    def of(cls, rounds: Sequence[StoredRound]) -> Self | None:
        """Returns the debrief of those rounds in which some team played a turn, or None if there is no such round."""
        played = [stored for stored in rounds if any(team.replay.turns for team in stored.teams)]
        return cls(list(map(Outcome, played))) if played else None

    def _arrange(self) -> None:
        self._slides: list[Json] = []
        # The questions that are still open, keyed by their slide's step.
        self._open: dict[int, GuessQuestion] = {}
        for number, slides in self._by_round.items():
            opening = []
            if question := self._questions.get(number):
                riddle, record = question.riddle, question.record
                if not record.is_revealed:
                    self._open[len(self._slides)] = question
                truth = truth_slide(riddle, list(record.guesses.values()))
                opening = [question_slide(riddle).as_json(), truth.as_json()]
            self._slides += [slide | {"round": number} for slide in (*opening, *slides)]
        self.last_step = len(self._slides) - 1
        # The version changes whenever pages may be sent more, so that they fetch the debrief again.
        self.version = secrets.token_hex(4)

    @property
    def opening_step(self) -> int:
        """Returns the index of the slide to open on: the first unrevealed question, or the latest round's first."""
        latest = self._outcomes[-1].stored.number
        return min(self._open, default=[slide["round"] for slide in self._slides].index(latest))

    @property
    def open_question(self) -> GuessQuestion | None:
        return self._open[min(self._open)] if self._open else None

    def reveal_up_to(self, step: int) -> bool:
        """Reveals the answer to each question before the slide at `step`. Returns whether any was still hidden."""
        passed = [question for asked_at, question in self._open.items() if asked_at < step]
        for question in passed:
            question.record.is_revealed = True
        if passed:
            self._arrange()
        return bool(passed)

    def _revealed(self) -> list[Json]:
        return self._slides[: min(self._open, default=self.last_step) + 1]

    def _is_revealed(self, round_number: int) -> bool:
        question = self.open_question
        return question is None or round_number < question.outcome.stored.number

    def matches(self, *, all_of_them: bool = False) -> list[str]:
        """Returns the folders of the matches that may be shown, relative to the class's folder.

        Rounds from the first question with a hidden answer onwards are left out, unless `all_of_them` is set.
        """
        shown = (
            outcome for outcome in self._outcomes if all_of_them or self._is_revealed(outcome.stored.number)
        )
        return [team.match for outcome in shown for team in outcome.stored.teams if team.match]

    def _facts(self, slides: Sequence[Json]) -> Json:
        game = self._outcomes[0].game
        return {"slides": slides, "rounds": len(self._outcomes), "turn_name": game.turn_name}

    def for_projector(self) -> Json:
        replays = {match: _replay_address(match) for match in self.matches()}
        return self._facts(self._revealed()) | {"steps": len(self._slides), "replays": replays}

    def for_teacher(self) -> Json:
        return self.for_projector() | {
            "people": [person for person in self._people if self._is_revealed(person["round"])]
        }

    def for_person(self, is_own: Callable[[Json], bool]) -> Json:
        """Returns the debrief for one person's page, with their own reports and no other team's details.

        `is_own` picks that person's reports, each of which has a `name`, and `where` they sat as a team and a slot.
        """
        reports = [person for person in self._people if is_own(person) and self._is_revealed(person["round"])]
        teams = {(person["round"], person["where"][0]) for person in reports}
        slides = []
        for slide in self._revealed():
            if slide["kind"] == "team":
                own = [team for team in slide["teams"] if (slide["round"], team["team"]) in teams]
                slides += [slide | {"title": "Your team", "teams": own}] if own else []
            elif slide["kind"] not in ("question", "gallery"):
                slides.append(slide)
        return self._facts(slides) | {"own": reports}

    def page(self, address_of: Callable[[str], str] = _replay_address) -> str:
        """Returns the whole debrief as a stand-alone HTML page, including any answers that are still hidden.

        `address_of` turns a match's folder into the address of its replay.
        """
        slides = [slide for slide in self._slides if slide["kind"] != "question"]
        replays = {match: address_of(match) for match in self.matches(all_of_them=True)}
        facts = self._facts(slides) | {"steps": len(slides), "replays": replays, "people": self._people}
        return page("classroom/saved", self._outcomes[0].game.name, facts)

    def save(self, folder: Path) -> None:
        write_whole(folder / DEBRIEF_PAGE, [self.page()])


def _question_of(outcome: Outcome) -> GuessQuestion | None:
    record, lesson = outcome.stored.record, outcome.lesson
    riddle = lesson.riddle(outcome.ranked[0].run.game)
    if not (record and riddle and riddle.values):
        return None
    guessers = frozenset(
        place.student
        for entry in outcome.entries
        for slot, place in enumerate(record.teams[entry.team.number])
        if place.student is not None and lesson.can_guess(outcome.game, slot)
    )
    return GuessQuestion(outcome, riddle, guessers, record) if guessers else None


def _personal_reports(outcome: Outcome) -> list[Json]:
    return [
        {
            "round": outcome.stored.number,
            "where": (entry.team.number, stint.slot),
            "team": entry.team.name,
            "name": stint.name,
            "role": outcome.game.roles[stint.slot],
            "report": report_data(_personal_report(outcome, entry, stint)),
        }
        for entry in sorted(outcome.entries, key=lambda entry: entry.team.number)
        for stint in outcome.stints_in(entry.team)
    ]


def _personal_report(outcome: Outcome, entry: TeamResult, stint: Stint) -> Report:
    game = entry.run.game
    turns, report = counted(game.turn, game.turn_name), list[Any]()
    if entry.team.run.game.turn > game.turn:
        report.append(f"Teams are ranked on the first {turns}, so this report covers no more than that.")
    if not stint.played:
        return [*report, f"You played none of the {turns}.", _team_note(outcome, entry)]
    if len(stint.played) < game.turn:
        report.append(
            f"You played {len(stint.played)} of the {turns}. A stand-in program or another student played the rest. "
            "Your seat's results include their play too."
        )
    report += [*outcome.lesson.on_the_score(game, stint.slot), _team_note(outcome, entry)]
    habits = outcome.habits_of(entry, stint)
    if habits == []:
        not_examined = (
            f"Your team did at least as well as the program {outcome.benchmark.name}, "
            "so your decisions were not checked for mistakes."
        )
        report.append(
            "No common mistake was found in your decisions." if outcome.is_examined(entry) else not_examined
        )
    return [*report, *(part for habit in habits or [] for part in habit.report)]


def _team_note(outcome: Outcome, entry: TeamResult) -> str:
    lesson, turns = outcome.lesson, counted(entry.run.game.turn, outcome.game.turn_name)
    own = f"Over {turns}, your team's {lesson.measure} was {outcome.as_text(entry.result)}."
    if entry.rank is None:
        return f"{own} Your team is not ranked."
    others = [f"{outcome.as_text(reference.result)} for {reference.name}" for reference in outcome.references]
    return f"{own} When programs play with the same {lesson.luck}, the result is {listed(others)}."
