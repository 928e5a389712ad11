"""The actions that a teacher can take in a class. Each is safe to repeat, as a double tap does."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from cogpit.classroom import rounds
from cogpit.classroom.record import LobbyStep, Place, SeatAddress
from cogpit.classroom.room import Room
from cogpit.classroom.rounds import checked_program, occupant_of
from cogpit.classroom.team import Team
from cogpit.limits import MAX_CLASS_ROUNDS
from cogpit.match.simulate import require_fit
from cogpit.reports.lessons import lesson_of
from cogpit_referee.mistakes import Mistake


class Teacher:
    """The teacher's actions. Each public method is a POST route, whose handler then saves the class's record."""

    def __init__(self, room: Room) -> None:
        self._room = room
        self._record = room.record

    def _require_lobby(self) -> None:
        if self._record.phase != "lobby":
            raise Mistake("That can be done only before the start.")

    def _team_in_play(self, where: SeatAddress) -> Team:
        team = self._room.teams.get(where[0])
        if team is None or team.is_over or where[1] not in team.seats:
            raise Mistake("That is not a student's seat in a team that is playing.")
        return team

    def _check_teams(self) -> None:
        for team in self._room.teams.values():
            team.check_due()

    async def seat(self, student: int, where: SeatAddress) -> None:
        seating = self._room.seating
        if self._record.phase == "lobby":
            seating.move(student, where)
        elif seating.place(where).student != student:
            team = self._team_in_play(where)
            seating.hand_over(student, where, team.next_turn_of(where[1]))
            team.seats[where[1]].forget_answer()
            team.restart_clock()

    async def clear(self, where: SeatAddress) -> None:
        self._require_lobby()
        self._room.seating.put(where, Place())

    async def remove(self, student: int) -> None:
        self._room.seating.remove(student)

    async def deal(self) -> None:
        self._require_lobby()
        self._room.seating.deal()

    async def fill(self, baseline: str = "", orders: str = "", where: SeatAddress | None = None) -> None:
        """Puts a baseline, or a prompt player with the instructions `orders`, in the seat at `where`, before the start.

        Without `where`, it first seats the waiting students, and then fills every seat that is still free.
        """
        room, kind, model = self._room, type(self._room.game), self._record.model
        place = await checked_program(kind, baseline, orders, model, room.service)
        require_fit([occupant_of(place, kind, model)], kind, room.game.settings)
        self._require_lobby()
        if where is None:
            room.seating.deal()
        for seat in [where] if where else room.seating.free_seats():
            room.seating.put(seat, place)

    async def grow(self, teams: int) -> None:
        self._require_lobby()
        self._room.seating.grow_to(teams)

    async def name_team(self, team: int, name: str) -> None:
        if self._record.phase == "ended":
            raise Mistake("A team can be named only before its round ends.")
        self._room.seating.name_team(team, name)

    async def remove_team(self, team: int) -> None:
        if self._record.phase == "ended":
            raise Mistake("A team can be removed only before its round ends.")
        self._room.remove_team(team)
        self._check_teams()

    async def preset(self, name: str) -> None:
        chosen = rounds.variant_named(lesson_of(self._room.game.name).presets, name)
        self._amend(chosen.settings, list(chosen.hidden))

    async def settle(self, typed: dict[str, str], hidden: list[str]) -> None:
        """Applies the settings form to the round that is about to start.

        `typed` has the fields that the teacher changed, and `hidden` lists what to keep off the students' pages.
        """
        self._amend(rounds.typed_changes(typed), hidden)

    def _amend(self, changes: Mapping[str, object], hidden: list[str]) -> None:
        self._require_lobby()
        latest, kind = self._record.round, type(self._room.game)
        settings = kind.settings_type.amended(latest.settings, changes)
        baselines = [place for places in latest.teams for place in places if place.baseline]
        require_fit(
            [occupant_of(place, kind, "") for place in baselines], kind, kind.settings_type.parse(settings)
        )
        self._room.change_settings(settings, [key for key in lesson_of(kind.name).hideable if key in hidden])

    async def start(self) -> None:
        if self._record.phase == "lobby":
            self._room.start_round()

    async def pause(self, paused: bool) -> None:
        if self._record.phase == "playing" and paused != self._record.paused:
            self._record.paused = paused
            for team in self._room.teams.values():
                team.check_due() if paused else team.resume()

    async def clock(self, seconds: Annotated[float, Field(ge=0, le=3600)]) -> None:
        self._record.clock = seconds
        for team in self._room.teams.values():
            team.restart_clock()

    async def together(self, on: bool) -> None:
        self._record.together = on and not self._room.game.turn_seconds(True)
        self._check_teams()

    async def stand_in(self, where: SeatAddress, on: bool) -> None:
        team, place = self._team_in_play(where), self._room.seating.place(where)
        if place.stood_in != on:
            place.stood_in = on
            team.check_due() if on else team.restart_clock()

    async def end(self, turns: Annotated[int, Field(ge=1)] | None = None) -> None:
        """Ends the round if it is being played. With `turns`, only teams that played that many are ranked, on those."""
        if self._record.phase == "playing":
            self._record.phase, self._record.round.ranked_turns = "ended", turns

    async def step(self, to: Annotated[int, Field(ge=0)], team: int | None = None) -> None:
        """Shows the slide at index `to` on the projector, and chooses the `team` that is shown in detail.

        Moving past a question reveals its answer on every page.
        """
        record, debrief = self._record, self._room.debrief
        if record.phase == "lobby":
            record.step = min(to, max(LobbyStep))
        elif debrief:
            record.step = min(to, debrief.last_step)
            record.shown_team = record.shown_team if team is None else team
            if debrief.reveal_up_to(record.step):
                debrief.save(self._room.folder)

    async def again(self, change: str = "", rotate: bool = False) -> None:
        """Opens the next round's lobby, with the same teams and any named rule `change`, if the last round is over.

        With `rotate`, everyone moves on by one role. It raises a Mistake if the class has had MAX_CLASS_ROUNDS rounds.
        """
        room, record = self._room, self._record
        if not room.is_closed:
            return
        if len(record.rounds) >= MAX_CLASS_ROUNDS:
            raise Mistake(f"A class can have {MAX_CLASS_ROUNDS} rounds at most.")
        chosen = (
            rounds.variant_named(rounds.changes_after(room.game, record.round), change) if change else None
        )
        room.add_round(rounds.round_after(room.game, record.round, chosen, rotate=rotate))

    async def back(self) -> None:
        """Discards a later round that has not started, and returns to the previous round's debrief."""
        if self._record.phase == "lobby" and len(self._record.rounds) > 1:
            self._room.drop_round()


ACTIONS = frozenset(name for name in vars(Teacher) if not name.startswith("_"))
