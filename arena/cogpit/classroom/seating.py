"""Who is in a class, and who sits where. Each change can be asked for twice, as a double tap does."""

import itertools
import random
import unicodedata
from collections.abc import Sequence

from cogpit.classroom.record import ClassRecord, Place, Student
from cogpit.formatting import printable
from cogpit.limits import MAX_TEAMS
from cogpit_referee.mistakes import Mistake

NAME_LENGTH = 24
# So many more can join than there are seats: late arrivals, and second devices.
WAITING_ROOM = 30

# A team's place in the record, and a slot.
Where = tuple[int, int]


class Seating:
    """Changes the record. What it refuses is a Mistake, in words for a student or the teacher."""

    def __init__(self, record: ClassRecord, order: Sequence[int]) -> None:
        """`order` has the slots in the order in which they are dealt."""
        self._record = record
        self._order = order

    def place(self, where: Where) -> Place:
        team, slot = where
        if not (0 <= team < len(self._record.teams) and slot in self._order):
            raise Mistake("There is no such seat.")
        return self._record.teams[team][slot]

    def where_is(self, student: int) -> Where | None:
        for team, places in enumerate(self._record.teams):
            for slot, place in enumerate(places):
                if place.student == student:
                    return team, slot
        return None

    def waiting(self) -> list[int]:
        """The students without a seat, in the order in which they came."""
        seated = {place.student for places in self._record.teams for place in places}
        return [student for student in self._record.students if student not in seated]

    def free_seats(self) -> list[Where]:
        teams = self._record.teams
        return [
            (team, slot) for slot in self._order for team in range(len(teams)) if teams[team][slot].is_free
        ]

    def join(self, typed: str, device: str) -> int:
        """A new student, unless this device has joined under that name. The name alone never gets a seat back."""
        record, name = self._record, _read_name(typed)
        for number, student in record.students.items():
            if device and student.device == device and _alike(student.given_name, name):
                return number
        if record.phase == "ended":
            raise Mistake("This class has ended.")
        if len(record.students) >= len(record.teams) * len(self._order) + WAITING_ROOM:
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

    def move(self, student: int, where: Where) -> None:
        """In the lobby. Whoever had the seat gets the student's old one."""
        self._require_known(student)
        self.place(where)
        teams, (team, slot) = self._record.teams, where
        if before := self.where_is(student):
            teams[before[0]][before[1]] = teams[team][slot]
        teams[team][slot] = Place(student=student)

    def put(self, where: Where, place: Place) -> None:
        """In the lobby. A student who had the seat waits."""
        self.place(where)
        self._record.teams[where[0]][where[1]] = place.model_copy(deep=True)

    def deal(self) -> None:
        """Seats those who wait at random, each in a team with the fewest students. The last to come miss out."""
        teams, free = self._record.teams, self.free_seats()
        lucky = self.waiting()[: len(free)]
        for student in random.SystemRandom().sample(lucky, len(lucky)):
            where = min(free, key=lambda seat: sum(place.student is not None for place in teams[seat[0]]))
            free.remove(where)
            self.place(where).student = student

    def grow_to(self, count: int) -> None:
        if count > MAX_TEAMS:
            raise Mistake(f"A class can have {MAX_TEAMS} teams at most.")
        teams = self._record.teams
        teams += [[Place() for _ in self._order] for _ in range(count - len(teams))]

    def start(self) -> None:
        record = self._record
        self.deal()
        teams = list(enumerate(record.teams))
        record.started = [team for team, places in teams if not all(place.is_free for place in places)]
        if not record.started:
            raise Mistake("Nobody has joined yet.")
        for place in itertools.chain(*record.teams):
            if place.student is not None:
                place.holders = {0: record.students[place.student].name}
        record.phase = "playing"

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
