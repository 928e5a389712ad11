"""All of a debrief's slides in their order, and which of them each page may be sent."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from cogpit.classroom.changes import change_slides
from cogpit.classroom.outcome import Entry, Outcome, StoredRound
from cogpit.classroom.record import Round, Where, stand_in_turns
from cogpit.classroom.slides import Json, question_slide, slides_of, truth_slide
from cogpit.formatting import Report, coarse, counted
from cogpit.reports.lessons import Line
from cogpit.web.pages import page, report_data
from cogpit_referee.replay.records import write_whole

DEBRIEF_PAGE = "debrief.html"


def _beside_the_debrief(match: str) -> str:
    return f"{match}/replay.html"


class Question(NamedTuple):
    """What a round asks its students before anything else of it is shown."""

    outcome: Outcome
    riddle: Line
    # The students who have not seen the answer.
    guessers: frozenset[int]
    # The record's own, which keeps the guesses.
    terms: Round


class Debrief:
    """No page is sent anything that comes after a question that is still open."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self._outcomes = outcomes
        self._questions = {each.stored.number: asked for each in outcomes if (asked := _question_of(each))}
        self._by_round = {}
        for each in outcomes:
            changes = change_slides(outcomes[0], each) if each is not outcomes[0] else []
            self._by_round[each.stored.number] = [slide.as_json() for slide in (*slides_of(each), *changes)]
        self._people = [person for outcome in outcomes for person in _people_of(outcome)]
        self._arrange()

    @classmethod
    def of(cls, rounds: Sequence[StoredRound]) -> Self | None:
        """None if no turn was played."""
        played = [each for each in rounds if any(team.replay.turns for team in each.teams)]
        return cls(list(map(Outcome, played))) if played else None

    def _arrange(self) -> None:
        self._slides: list[Json] = []
        # By its step, each question that is still open.
        self._open: dict[int, Question] = {}
        for number, slides in self._by_round.items():
            opening = []
            if question := self._questions.get(number):
                riddle, terms = question.riddle, question.terms
                if not terms.is_revealed:
                    self._open[len(self._slides)] = question
                truth = truth_slide(riddle, list(terms.guesses.values()))
                opening = [question_slide(riddle).as_json(), truth.as_json()]
            self._slides += [slide | {"round": number} for slide in (*opening, *slides)]
        self.last_step = len(self._slides) - 1
        # It changes with what pages may be sent.
        self.version = secrets.token_hex(4)

    @property
    def opening_step(self) -> int:
        """The first open question, or else the latest round's first slide."""
        latest = self._outcomes[-1].stored.number
        return min(self._open, default=[slide["round"] for slide in self._slides].index(latest))

    @property
    def open_question(self) -> Question | None:
        return self._open[min(self._open)] if self._open else None

    def reveal_up_to(self, step: int) -> bool:
        """Closes the questions that come before that step, and says whether there were any."""
        passed = [question for asked_at, question in self._open.items() if asked_at < step]
        for question in passed:
            question.terms.is_revealed = True
        if passed:
            self._arrange()
        return bool(passed)

    def _revealed(self) -> list[Json]:
        return self._slides[: min(self._open, default=self.last_step) + 1]

    def _is_revealed(self, round_number: int) -> bool:
        question = self.open_question
        return question is None or round_number < question.outcome.stored.number

    def matches(self, *, all_of_them: bool = False) -> list[str]:
        """The folders of those that may be shown, from the class's."""
        shown = (each for each in self._outcomes if all_of_them or self._is_revealed(each.stored.number))
        return [team.match for outcome in shown for team in outcome.stored.teams if team.match]

    def _facts(self, slides: Sequence[Json]) -> Json:
        game = self._outcomes[0].game
        return {"slides": slides, "rounds": len(self._outcomes), "turn_name": game.turn_name}

    def for_projector(self) -> Json:
        replays = {match: _beside_the_debrief(match) for match in self.matches()}
        return self._facts(self._revealed()) | {"steps": len(self._slides), "replays": replays}

    def for_teacher(self) -> Json:
        return self.for_projector() | {
            "people": [each for each in self._people if self._is_revealed(each["round"])]
        }

    def for_person(self, seats: Mapping[int, Where]) -> Json:
        """`seats` has their team and slot by round. A phone gets its own team enlarged, and no other."""
        slides = []
        for slide in self._revealed():
            if slide["kind"] == "team":
                own = [
                    team for team in slide["teams"] if team["team"] == seats.get(slide["round"], (None,))[0]
                ]
                slides += [slide | {"title": "Your team", "teams": own}] if own else []
            elif slide["kind"] not in ("question", "gallery"):
                slides.append(slide)
        own = [each for each in self._people if seats.get(each["round"]) == each["where"]]
        return self._facts(slides) | {"own": [each for each in own if self._is_revealed(each["round"])]}

    def page(self, address_of: Callable[[str], str] = _beside_the_debrief) -> str:
        """With all that there is. `address_of` gives that of a match's replay."""
        slides = [slide for slide in self._slides if slide["kind"] != "question"]
        replays = {match: address_of(match) for match in self.matches(all_of_them=True)}
        facts = self._facts(slides) | {"steps": len(slides), "replays": replays, "people": self._people}
        return page("classroom/saved", self._outcomes[0].game.name, facts)

    def save(self, folder: Path) -> None:
        write_whole(folder / DEBRIEF_PAGE, [self.page()])


def _question_of(outcome: Outcome) -> Question | None:
    terms, lesson = outcome.stored.terms, outcome.lesson
    riddle = lesson.riddle(outcome.ranked[0].run.game)
    if not (terms and riddle and riddle.values):
        return None
    guessers = frozenset(
        place.student
        for entry in outcome.entries
        for slot, place in enumerate(terms.teams[entry.team.number])
        if place.student is not None and lesson.can_guess(outcome.game, slot)
    )
    return Question(outcome, riddle, guessers, terms) if guessers else None


def _people_of(outcome: Outcome) -> list[Json]:
    return [
        {
            "round": outcome.stored.number,
            "where": (entry.team.number, slot),
            "team": entry.team.name,
            "name": entry.team.replay.header["seats"][slot]["name"],
            "role": outcome.game.roles[slot],
            "report": report_data(to_a_person(outcome, entry, slot)),
        }
        for entry in sorted(outcome.entries, key=lambda entry: entry.team.number)
        for slot in entry.team.people
    ]


def to_a_person(outcome: Outcome, entry: Entry, slot: int) -> Report:
    game = entry.team.run.game
    report = [*outcome.lesson.on_the_score(game, slot), _on_the_team(outcome, entry)]
    missed = len(stand_in_turns(entry.team.replay, slot))
    if missed:
        report.append(f"A stand-in played {counted(missed, game.turn_name)} of {game.turn}.")
    habits = outcome.habits_of(entry, slot)
    if habits == [] and missed < game.turn:
        report.append("No fault stands out in your own play.")
    return [*report, *(part for habit in habits or [] for part in habit.report)]


def _on_the_team(outcome: Outcome, entry: Entry) -> str:
    lesson, turns = outcome.lesson, counted(entry.run.game.turn, outcome.game.turn_name)
    own = f"In {lesson.measure} over {turns}, your team came to {coarse(entry.result)}."
    if entry.rank is None:
        return f"{own} It is not ranked."
    others = "; ".join(f"{each.name}, {coarse(each.result)}" for each in outcome.yardsticks)
    return f"{own} Simulated on the same {lesson.luck}: {others}."
