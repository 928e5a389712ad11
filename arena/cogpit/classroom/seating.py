"""Who is in a class, and who sits where. Each change can be asked for twice, as a double tap does."""

import itertools
import random
import unicodedata
from collections import Counter
from collections.abc import Sequence

from cogpit.classroom.record import ClassRecord, LobbyStep, Place, Student, Where, numbered_team
from cogpit.formatting import printable
from cogpit.limits import MAX_TEAMS
from cogpit_referee.mistakes import Mistake

NAME_LENGTH = 24
# So many more can join than there are seats: late arrivals, and second devices.
WAITING_ROOM = 30


class Seating:
    """Changes the record. What it refuses is a Mistake, in words for a student or the teacher."""

    def __init__(self, record: ClassRecord, order: Sequence[int]) -> None:
        """For the latest round. `order` has its slots in the order in which they are dealt."""
        self._record = record
        self._teams = record.round.teams
        self._order = order

    def place(self, where: Where) -> Place:
        team, slot = where
        if not (team in self._record.team_numbers and slot in self._order):
            raise Mistake("There is no such seat.")
        return self._teams[team][slot]

    def where_is(self, student: int) -> Where | None:
        return self._record.round.seat_of(student)

    def waiting(self) -> list[int]:
        """The students without a seat, in the order in which they came."""
        seated = {place.student for places in self._teams for place in places}
        return [student for student in self._record.students if student not in seated]

    def free_seats(self) -> list[Where]:
        teams = self._record.team_numbers
        return [(team, slot) for team in teams for slot in self._order if self._teams[team][slot].is_free]

    def join(self, typed: str, device: str) -> int:
        """A new student, unless this device has joined under that name. The name alone never gets a seat back."""
        record, name = self._record, _read_name(typed)
        for number, student in record.students.items():
            if device and student.device == device and _alike(student.given_name, name):
                return number
        if len(record.students) >= len(self._teams) * len(self._order) + WAITING_ROOM:
            raise Mistake("This class is full, and so is its waiting list. Tell the teacher.")
        names = itertools.chain([name], (f"{name} ({count})" for count in itertools.count(2)))
        taken = {student.name.casefold() for student in record.students.values()}
        record.joined += 1
        unique = next(each for each in names if each.casefold() not in taken)
        record.students[record.joined] = Student(name=unique, given_name=name, device=device)
        return record.joined

    def remove(self, student: int) -> None:
        if self.where_is(student):
            raise Mistake("Only someone without a seat can be removed.")
        self._record.students.pop(student, None)

    def leave(self, student: int) -> None:
        """In the lobby, a student's seat goes with them."""
        where = self.where_is(student)
        if where and self._record.phase == "lobby":
            self.put(where, Place())
        self.remove(student)

    def move(self, student: int, where: Where) -> None:
        """In the lobby. Whoever had the seat gets the student's old one."""
        self._require_known(student)
        self.place(where)
        teams, (team, slot) = self._teams, where
        if before := self.where_is(student):
            teams[before[0]][before[1]] = teams[team][slot]
        teams[team][slot] = Place(student=student)

    def put(self, where: Where, place: Place) -> None:
        """In the lobby. A student who had the seat waits."""
        self.place(where)
        self._teams[where[0]][where[1]] = place.model_copy(deep=True)

    def deal(self) -> None:
        """Seats those who wait at random, and fills one team before it begins another. The last to come miss out."""
        free = self.free_seats()
        gaps = Counter(team for team, _ in free)
        lucky = self.waiting()[: len(free)]
        fullest_first = sorted(free, key=lambda seat: gaps[seat[0]])
        for student, where in zip(
            random.SystemRandom().sample(lucky, len(lucky)), fullest_first, strict=False
        ):
            self.place(where).student = student

    def grow_to(self, count: int) -> None:
        """A removed team comes back before a new one is made."""
        if count > MAX_TEAMS:
            raise Mistake(f"A class can have {MAX_TEAMS} teams at most.")
        record = self._record
        while len(record.team_numbers) < count:
            if record.removed_teams:
                record.removed_teams.remove(min(record.removed_teams))
            else:
                self._teams.append([Place() for _ in self._order])

    def name_team(self, team: int, typed: str) -> None:
        """With nothing typed, it has its number again."""
        record = self._record
        self.place((team, 0))
        name = _read_name(typed) if typed.strip() else numbered_team(team)
        others = (other for other in range(MAX_TEAMS) if other != team)
        if any(
            _alike(name, taken) for other in others for taken in (record.name_of(other), numbered_team(other))
        ):
            raise Mistake("That name belongs to another team.")
        record.team_names[team] = name

    def remove_team(self, team: int) -> None:
        """Its students wait. Its earlier rounds stay in the debrief."""
        record, started = self._record, self._record.round.started
        if team not in record.team_numbers:
            return
        if [team] in (record.team_numbers, started):
            raise Mistake("That is the only team.")
        self._teams[team] = [Place() for _ in self._order]
        record.removed_teams.append(team)
        if team in started:
            started.remove(team)

    def start(self) -> None:
        record = self._record
        self.deal()
        teams = enumerate(self._teams)
        record.round.started = [team for team, places in teams if not all(place.is_free for place in places)]
        if not record.round.started:
            raise Mistake("Nobody has joined yet.")
        for place in itertools.chain(*self._teams):
            if place.student is not None:
                place.holders = {0: record.students[place.student].name}
        for earlier in record.rounds[:-1]:  # a question that was passed over is not asked a round late
            earlier.is_revealed = True
        record.phase, record.step, record.shown_team = "playing", None, None

    def undo_start(self) -> None:
        record = self._record
        for place in itertools.chain(*self._teams):
            place.holders, place.stood_in = {}, False
        record.round.started, record.round.ranked_turns = [], None
        record.phase, record.step = "lobby", LobbyStep.JOINING

    def hand_over(self, student: int, where: Where, turn: int) -> None:
        """During play, from that turn on. Whoever had the seat waits."""
        self._require_known(student)
        place, students = self.place(where), self._record.students
        if place.student == student:
            return
        if place.has_program or self.where_is(student):
            raise Mistake(
                "During play, only someone who is waiting can be given a seat, and not a program's."
            )
        newcomer, former = students[student], students.get(place.student or 0)
        if former and _alike(former.given_name, newcomer.given_name):  # it is them, on another device
            former.name, newcomer.name = newcomer.name, former.name
        place.student, place.stood_in = student, False
        place.holders[turn] = newcomer.name

    def _require_known(self, student: int) -> None:
        if student not in self._record.students:
            raise Mistake("That person has left the class.")


def _read_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not any(unicodedata.category(char)[0] in "LNS" for char in name):
        raise Mistake("Type your name.")
    if len(name) > NAME_LENGTH:
        raise Mistake(f"That name is too long. Use {NAME_LENGTH} characters at most.")
    if printable(name) != name:
        raise Mistake("That name has characters that cannot be shown. Type it again.")
    return name


def _alike(name: str, other: str) -> bool:
    return name.casefold() == other.casefold()
