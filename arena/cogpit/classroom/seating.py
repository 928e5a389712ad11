"""Keeps track of who is in a class and who sits where. Each change is safe to repeat, as a double tap does."""

import itertools
import random
import unicodedata
from collections.abc import Sequence

from cogpit.classroom.record import ClassRecord, LobbyStep, Place, SeatAddress, Student, numbered_team
from cogpit.formatting import printable
from cogpit.limits import MAX_TEAMS
from cogpit_referee.mistakes import Mistake

NAME_LENGTH = 24
# This many more students can join than there are seats, to allow for late arrivals and second devices.
WAITING_ROOM = 30


class Seating:
    """Edits the students, teams and seats in a class's record.

    A change that is not allowed raises Mistake, with a message for the student or the teacher.
    """

    def __init__(self, record: ClassRecord, order: Sequence[int]) -> None:
        """Prepares to edit the record's latest round. `order` lists a team's slots in the order that they fill up."""
        self._record = record
        self._teams = record.round.teams
        self._order = order

    def place(self, where: SeatAddress) -> Place:
        team, slot = where
        if not (team in self._record.team_numbers and slot in self._order):
            raise Mistake("There is no such seat.")
        return self._teams[team][slot]

    def where_is(self, student: int) -> SeatAddress | None:
        return self._record.round.seat_of(student)

    def waiting(self) -> list[int]:
        """Returns the numbers of the students who have no seat, in the order in which they joined."""
        seated = {place.student for places in self._teams for place in places}
        return [student for student in self._record.students if student not in seated]

    def free_seats(self) -> list[SeatAddress]:
        teams = self._record.team_numbers
        return [(team, slot) for team in teams for slot in self._order if self._teams[team][slot].is_free]

    def join(self, typed: str, device: str) -> int:
        """Adds a student with the typed name, and returns the student's number. A bad name or a full class is refused.

        If this device has already joined under that name, it returns that student instead. The same name on another
        device is a new student, whose name gets a number, as in "Ann (2)".
        """
        record, name = self._record, _read_name(typed)
        for number, student in record.students.items():
            if device and student.device == device and _alike(student.given_name, name):
                return number
        if len(record.students) >= len(self._teams) * len(self._order) + WAITING_ROOM:
            raise Mistake("This class is full, and so is its waiting list. Tell the teacher.")
        names = itertools.chain([name], (f"{name} ({count})" for count in itertools.count(2)))
        # A personal debrief goes by its student's name, so the name of someone who has played and left stays taken.
        places = (place for played in record.rounds for team in played.teams for place in team)
        taken = {holder.casefold() for place in places for holder in place.holders.values()}
        taken |= {student.name.casefold() for student in record.students.values()}
        record.joined += 1
        unique = next(candidate for candidate in names if candidate.casefold() not in taken)
        record.students[record.joined] = Student(name=unique, given_name=name, device=device)
        return record.joined

    def remove(self, student: int) -> None:
        if self.where_is(student):
            raise Mistake("Only someone without a seat can be removed.")
        self._record.students.pop(student, None)

    def leave(self, student: int) -> None:
        """Removes a student and frees their seat. Raises a Mistake if they have a seat and the round has started."""
        where = self.where_is(student)
        if where and self._record.phase == "lobby":
            self.put(where, Place())
        self.remove(student)

    def move(self, student: int, where: SeatAddress) -> None:
        """Moves a student to a seat before the round starts. Whoever had it gets the student's old seat, if any."""
        self._require_known(student)
        self.place(where)
        teams, (team, slot) = self._teams, where
        if before := self.where_is(student):
            teams[before[0]][before[1]] = teams[team][slot]
        teams[team][slot] = Place(student=student)

    def put(self, where: SeatAddress, place: Place) -> None:
        """Puts a copy of `place` in a seat before the round starts. A student who had the seat goes back to waiting."""
        self.place(where)
        self._teams[where[0]][where[1]] = place.model_copy(deep=True)

    def deal(self) -> None:
        """Gives the free seats to waiting students at random, as evenly as it can among as few teams as it can.

        If there are too few seats, the students who joined last keep waiting.
        """
        seats, free = self.free_seats(), dict[int, list[SeatAddress]]()
        for where in seats:
            free.setdefault(where[0], []).append(where)
        admitted, teams = self.waiting()[: len(seats)], list[int]()
        for team in sorted(free, key=lambda team: (not self._students_in(team), len(free[team]))):
            if self._students_in(team) or sum(len(free[other]) for other in teams) < len(admitted):
                teams.append(team)
        for student in random.SystemRandom().sample(admitted, len(admitted)):
            emptiest = min(filter(free.get, teams), key=self._students_in)
            self.place(free[emptiest].pop(0)).student = student

    def _students_in(self, team: int) -> int:
        return sum(place.student is not None for place in self._teams[team])

    def grow_to(self, count: int) -> None:
        """Adds teams until there are `count`, restoring removed ones first. Raises a Mistake above MAX_TEAMS."""
        if count > MAX_TEAMS:
            raise Mistake(f"A class can have {MAX_TEAMS} teams at most.")
        record = self._record
        while len(record.team_numbers) < count:
            if record.removed_teams:
                record.removed_teams.remove(min(record.removed_teams))
            else:
                self._teams.append([Place() for _ in self._order])

    def name_team(self, team: int, typed: str) -> None:
        """Names a team, or raises a Mistake if the name is invalid or taken. A blank one restores the default name."""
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
        """Removes a team, and puts its students on the waiting list. Raises a Mistake if it is the only team."""
        record, started = self._record, self._record.round.started
        if team not in record.team_numbers:
            return
        if [team] in (record.team_numbers, started):
            raise Mistake("You cannot remove the only team.")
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
            place.holders = {}
        record.round.started, record.round.ranked_turns = [], None
        record.phase, record.step = "lobby", LobbyStep.JOINING

    def hand_over(self, student: int, where: SeatAddress, turn: int) -> None:
        """Gives a seat to a waiting student during play, from that turn on. Whoever had it goes back to waiting.

        It raises a Mistake if a baseline or a prompt has the seat, or if the student has another seat.
        """
        self._require_known(student)
        place, students = self.place(where), self._record.students
        if place.student == student:
            return
        if place.has_program or self.where_is(student):
            raise Mistake(
                "During play, you can give a seat only to a student who is waiting. "
                "A seat that you filled with a program or a prompt cannot be given away."
            )
        newcomer, former = students[student], students.get(place.student or 0)
        if former and _alike(former.given_name, newcomer.given_name):  # the same student, on another device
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
