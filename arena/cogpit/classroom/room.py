"""A class as it runs: what the teacher and the students can do, from the lobby to the debrief."""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from cogpit.classroom import closing
from cogpit.classroom.debrief import DEBRIEF_PAGE, Debrief, debrief_of
from cogpit.classroom.programs import checked_program, occupant_of
from cogpit.classroom.record import ClassRecord, Place, team_folder, team_name
from cogpit.classroom.replayed import seats_in_order
from cogpit.classroom.seating import Seating, Where
from cogpit.classroom.team import Team
from cogpit.listener import Listener, Prefixed
from cogpit.matches.fitness import fit_baselines, require_fit
from cogpit.matches.model_access import Access
from cogpit.matches.plan import MatchPlan
from cogpit.viewer.long_poll import LongPoll
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Ledger, ModelService, Stakes
from cogpit_referee.registry import find_game

# The teacher's page shows so many of the latest warnings.
WARNINGS_SHOWN = 5


def new_game(record: ClassRecord) -> Game[Any]:
    """Every team's is the same. The teacher ends a class, so it has no deadline unless one was set."""
    game = find_game(record.terms.game)
    return game(record.seed, game.settings_type.parse({"episode_timeout": 0, **record.terms.settings}))


def _new_poll() -> LongPoll:
    """Its versions are not those that a page saw before a restart."""
    return LongPoll(1 + secrets.randbelow(10**8))


class Room(Listener):
    """Its methods from `seat` on are the teacher's. Their caller commits, and only then are pages told."""

    def __init__(
        self, folder: Path, record: ClassRecord, max_spend: float | None, listener: Listener
    ) -> None:
        self.folder = folder
        self.record = record
        # It is never played. It gives the roles and the rules.
        self.game = new_game(record)
        self.order = seats_in_order(self.game)
        self.seating = Seating(record, self.order)
        self.teams: dict[int, Team] = {}
        self.warnings: list[str] = []
        # Set once the class has ended and its files are written. Even then, there is none if nothing was played.
        self.is_closed = False
        self.debrief: Debrief | None = None
        # For the teacher and the projector, and for each student.
        self.poll = _new_poll()
        self.polls: dict[int, LongPoll] = defaultdict(_new_poll)
        self._listener = listener
        ledger = Ledger(max_spend, record.spent, self._save_spent)
        # All teams share it, so a model's limits and --max-spend hold for the whole class.
        self.service = ModelService(ledger, self.warn, stakes=Stakes.WITH_PEOPLE)
        self._started, self._ended = asyncio.Event(), asyncio.Event()
        if record.phase != "lobby":
            self._form_teams()

    async def run(self) -> None:
        """Until the debrief is saved."""
        await self._started.wait()
        if self.record.phase == "playing":
            await self._play()
        self.record.phase, self.record.paused = "ended", False
        for team in self.teams.values():
            team.close()
        self.commit()
        await asyncio.to_thread(closing.close_matches, self.folder, self.record)
        if replays := closing.replays_in(self.folder):
            debrief = await debrief_of(replays)
            await asyncio.to_thread(closing.save_debrief, self.folder, self.record, debrief, replays)
            self.debrief = debrief
            self._listener.note(
                f"The debrief is in {self.folder / DEBRIEF_PAGE}, and {closing.DEBRIEF_TABLE}."
            )
        self.is_closed = True
        self.commit()

    async def _play(self) -> None:
        """Until every team has finished, or the teacher ends the class."""
        matches = [asyncio.create_task(self._play_team(number)) for number in self.teams]
        all_over = asyncio.gather(*matches)
        ended = asyncio.create_task(self._ended.wait())
        try:
            either: list[asyncio.Future[Any]] = [all_over, ended]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if all_over.done():
                all_over.result()
        finally:
            for task in (*matches, ended):
                task.cancel()
            await asyncio.gather(all_over, *matches, return_exceptions=True)

    async def _play_team(self, number: int) -> None:
        try:
            await self.teams[number].play()
        except Mistake as mistake:  # its prompts' model has failed, which is no reason to stop its students
            self.warn(f"{team_name(number)} plays with stand-ins for its prompts. {mistake}")
            self.teams[number] = self._team(number, Access())
            await self.teams[number].play()

    def _form_teams(self) -> None:
        self.teams = {number: self._team(number) for number in self.record.started}
        self._started.set()

    def _team(self, number: int, access: Access | None = None) -> Team:
        places, game = self.record.teams[number], new_game(self.record)
        plan = MatchPlan(
            game=game,
            occupants=[occupant_of(place, type(game), self.record.model) for place in places],
            out=team_folder(self.folder, number),
            in_process=True,
            service=self.service,
            listener=Prefixed(team_name(number), self),
        )
        return Team(self.record, places, replace(plan, access=access), partial(self._tell_team, places))

    def _tell_team(self, places: Sequence[Place]) -> None:
        self.poll.publish()
        for place in places:
            if place.student is not None:
                self.polls[place.student].publish()

    def commit(self) -> None:
        """Stores the record, and tells every page."""
        self.record.save(self.folder)
        for poll in (self.poll, *self.polls.values()):
            poll.publish()

    def _save_spent(self, dollars: float) -> None:
        self.record.spent = dollars
        self.record.save(self.folder)

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        self._listener.warn(message)
        self.warnings = [*self.warnings, message][-WARNINGS_SHOWN:]
        self.poll.publish()

    def join(self, name: str, device: str) -> int:
        student = self.seating.join(name, device)
        self.record.save(self.folder)
        self.poll.publish()
        return student

    def _require_lobby(self) -> None:
        if self.record.phase != "lobby":
            raise Mistake("That can be done only before the start.")

    def _team_in_play(self, where: Where) -> Team:
        team = self.teams.get(where[0])
        if team is None or team.is_over or where[1] not in team.seats:
            raise Mistake("That is not a student's seat in a team that is playing.")
        return team

    async def seat(self, student: int, where: Where) -> None:
        if self.record.phase == "lobby":
            self.seating.move(student, where)
            return
        team = self._team_in_play(where)
        self.seating.hand_over(student, where, team.next_turn_of(where[1]))
        team.restart_clock()

    async def clear(self, where: Where) -> None:
        self._require_lobby()
        self.seating.put(where, Place())

    async def remove(self, student: int) -> None:
        self.seating.remove(student)

    async def deal(self) -> None:
        self._require_lobby()
        self.seating.deal()

    @cached_property
    def baselines(self) -> list[str]:
        """Those that can fill a seat."""
        return fit_baselines(type(self.game), self.game.settings)

    async def fill(self, baseline: str = "", orders: str = "", where: Where | None = None) -> None:
        """One seat, or all that are still empty once those who wait have been dealt."""
        place = await checked_program(type(self.game), baseline, orders, self.record.model, self.service)
        require_fit(
            [occupant_of(place, type(self.game), self.record.model)], type(self.game), self.game.settings
        )
        self._require_lobby()
        if where is None:
            self.seating.deal()
        for each in [where] if where else self.seating.free_seats():
            self.seating.put(each, place)

    async def grow(self, teams: int) -> None:
        self._require_lobby()
        self.seating.grow_to(teams)

    async def start(self) -> None:
        if self.record.phase == "lobby":
            self.seating.start()
            self._form_teams()

    async def pause(self, paused: bool) -> None:
        if self.record.phase == "playing" and paused != self.record.paused:
            self.record.paused = paused
            for team in self.teams.values():
                team.review() if paused else team.go_on()

    async def clock(self, seconds: Annotated[float, Field(ge=0, le=3600)]) -> None:
        self.record.clock = seconds
        for team in self.teams.values():
            team.restart_clock()

    async def stand_in(self, where: Where, on: bool) -> None:
        team = self._team_in_play(where)
        if self.seating.place(where).stood_in != on:
            self.seating.place(where).stood_in = on
            team.review() if on else team.restart_clock()

    async def end(self) -> None:
        if self.record.phase == "playing":
            self.record.phase = "ended"
            self._ended.set()
