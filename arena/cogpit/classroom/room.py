"""A class as it runs: from the lobby through a round to its debrief, and perhaps round again."""

import asyncio
import secrets
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from cogpit.classroom.debrief import DEBRIEF_PAGE, Debrief
from cogpit.classroom.record import ClassRecord, Place, damage_in, salvage, team_folder
from cogpit.classroom.rounds import new_game, occupant_of
from cogpit.classroom.seating import Seating
from cogpit.classroom.stored import DEBRIEF_TABLE, close_matches, save_table, stored_rounds
from cogpit.classroom.team import Team
from cogpit.formatting import counted
from cogpit.listener import Listener, Prefixed
from cogpit.match.plan import MatchPlan
from cogpit.match.simulate import fit_baselines
from cogpit.players.connection import Access
from cogpit.reports.lessons import seats_in_order
from cogpit.web.site import LongPoll
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Ledger, ModelService, Stakes
from cogpit_referee.replay.records import REPLAY

# The teacher's page shows so many of the latest warnings.
WARNINGS_SHOWN = 5


def _new_poll() -> LongPoll:
    """Its versions are not those that a page saw before a restart."""
    return LongPoll(1 + secrets.randbelow(10**8))


class Room(Listener):
    """It follows the record's phase. Whoever changes the record commits, and only then are pages told."""

    def __init__(
        self, folder: Path, record: ClassRecord, max_spend: float | None, listener: Listener
    ) -> None:
        self.folder = folder
        self.record = record
        self.warnings: list[str] = []
        # For the teacher and the projector, and for each student.
        self.poll = _new_poll()
        self.polls: dict[int, LongPoll] = defaultdict(_new_poll)
        self._listener = listener
        ledger = Ledger(max_spend, record.spent, self._save_spent)
        # All teams share it, so a model's limits and --max-spend hold for the whole class.
        self.service = ModelService(ledger, self.warn, stakes=Stakes.WITH_PEOPLE)
        self._stirred = asyncio.Event()
        self.open_round()

    def open_round(self) -> None:
        """Takes up the record's latest round, as far as that has come."""
        record = self.record
        # It is never played. It gives the roles and the rules.
        self.game = new_game(record.terms.game, record.round)
        self.order = seats_in_order(self.game)
        self.seating = Seating(record, self.order)
        # Those that can fill a seat.
        self.baselines = fit_baselines(type(self.game), self.game.settings)
        # Set once the round has ended and its files are written. If no replay can be read, there is still no debrief.
        self.is_closed = False
        self.debrief: Debrief | None = None
        self.teams: dict[int, Team] = {}
        if record.phase != "lobby":
            self.teams = {
                number: self._team(number) for number in record.round.started if self._can_open(number)
            }

    def _can_open(self, number: int) -> bool:
        """A damaged replay is cut back to what is sound, unless its round has ended."""
        folder = self._folder_of(number)
        damage = damage_in(folder) if (folder / REPLAY).exists() else None
        if damage and self.record.phase == "playing":
            kept = counted(salvage(folder), self.game.turn_name)
            self.warn(f"{self.record.name_of(number)} goes on from its first {kept}, since {damage}")
        return not damage or self.record.phase == "playing"

    def _folder_of(self, number: int) -> Path:
        return team_folder(self.folder, len(self.record.rounds) - 1, number)

    async def run(self) -> None:
        """Until it is cancelled."""
        while True:
            self._stirred.clear()
            if self.record.phase == "playing":
                await self._play()
            elif self.record.phase == "ended" and not self.is_closed:
                await self._close_round()
            else:
                await self._stirred.wait()

    async def _play(self) -> None:
        """Until every team has finished, or the teacher ends the round."""
        matches = {number: asyncio.create_task(self._play_team(number)) for number in self.teams}
        for match in matches.values():
            match.add_done_callback(lambda _: self._stirred.set())
        try:
            while self.record.phase == "playing" and not all(match.done() for match in matches.values()):
                await self._stirred.wait()
                self._stirred.clear()
                for number, match in matches.items():
                    if number not in self.teams:
                        match.cancel()
                    elif match.done():
                        match.result()
        finally:
            for match in matches.values():
                match.cancel()
            await asyncio.gather(*matches.values(), return_exceptions=True)
        self.record.phase = "ended"

    async def _play_team(self, number: int) -> None:
        try:
            await self.teams[number].play()
        except Mistake as mistake:  # its prompts' model has failed, which is no reason to stop its students
            self.warn(f"{self.record.name_of(number)} plays with stand-ins for its prompts. {mistake}")
            self.teams[number] = self._team(number, Access())
            await self.teams[number].play()

    async def _close_round(self) -> None:
        record = self.record
        record.paused = False
        if all(number in self.teams and not self.teams[number].turns for number in record.round.started):
            self._forget_false_start()
            return
        for team in self.teams.values():
            team.close()
        self.commit()
        await asyncio.to_thread(close_matches, self.folder, record)
        rounds = await asyncio.to_thread(stored_rounds, self.folder, record, self._listener)
        if debrief := await asyncio.to_thread(Debrief.of, rounds):
            await asyncio.to_thread(save_table, self.folder, record, rounds)
            await asyncio.to_thread(debrief.save, self.folder)
            self._listener.note(f"The debrief is in {self.folder / DEBRIEF_PAGE}, and {DEBRIEF_TABLE}.")
            if record.step is None:
                record.step = debrief.opening_step
        self.debrief, self.is_closed = debrief, True
        self.commit()

    def _forget_false_start(self) -> None:
        """A round in which no turn was played goes back to its lobby."""
        for folder in map(self._folder_of, range(len(self.record.round.teams))):
            if folder.exists():
                shutil.rmtree(folder)
        self.seating.undo_start()
        self.open_round()
        self.commit()

    def _team(self, number: int, access: Access | None = None) -> Team:
        record = self.record
        places, game = record.round.teams[number], new_game(record.terms.game, record.round)
        plan = MatchPlan(
            game=game,
            occupants=[occupant_of(place, type(game), record.model) for place in places],
            out=self._folder_of(number),
            in_process=True,
            service=self.service,
            listener=Prefixed(record.name_of(number), self),
        )
        changed = partial(self._tell_team, places)
        return Team(record, places, replace(plan, access=access), changed, self._close_due_asks)

    def _close_due_asks(self, team: Team) -> None:
        """Where teams keep together, the slowest close their turn all at once, and any that are ahead wait."""
        closing_now = [team]
        if self.record.together:
            playing = [each for each in self.teams.values() if each.seats and not each.is_over]
            least = min((each.turns for each in playing), default=0)
            closing_now = [each for each in playing if each.turns == least]
        if all(each.is_due for each in closing_now):
            for each in closing_now:
                each.close_asks()

    def _tell_team(self, places: Sequence[Place]) -> None:
        self.poll.publish()
        for place in places:
            if place.student is not None:
                self.polls[place.student].publish()

    def commit(self) -> None:
        """Stores the record, acts on it, and tells every page."""
        self.record.save(self.folder)
        self._stirred.set()
        for poll in (self.poll, *self.polls.values()):
            poll.publish()

    def commit_for(self, student: int) -> None:
        """For a change that no other student's page shows."""
        self.record.save(self.folder)
        self.poll.publish()
        self.polls[student].publish()

    def _save_spent(self, dollars: float) -> None:
        self.record.spent = dollars
        self.record.save(self.folder)

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        self._listener.warn(message)
        self.warnings = [*self.warnings, message][-WARNINGS_SHOWN:]
        self.poll.publish()
