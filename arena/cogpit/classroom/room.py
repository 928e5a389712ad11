"""Runs a class: from the lobby through a round to its debrief, and on to any further rounds."""

import asyncio
import secrets
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cogpit.classroom.debrief import DEBRIEF_PAGE, Debrief
from cogpit.classroom.record import ClassRecord, LobbyStep, Place, Round, damage_in, salvage, team_folder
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

# The teacher's page shows this many of the latest warnings.
WARNINGS_SHOWN = 5


def _new_poll() -> LongPoll:
    """Returns a long poll that starts at a random version, which a page from before a restart will not have."""
    return LongPoll(1 + secrets.randbelow(10**8))


class Room(Listener):
    """A running class. It plays each round that the teacher starts, and builds the debrief when the round ends.

    Code that changes the class's record must call `commit`, which saves it and notifies the pages.
    """

    def __init__(
        self, folder: Path, record: ClassRecord, max_spend: float | None, listener: Listener
    ) -> None:
        self.folder = folder
        self.record = record
        self.warnings: list[str] = []
        # The teacher's and the projector's pages wait on `poll`, and each student's page on its own in `polls`.
        self.poll = _new_poll()
        self.polls: dict[int, LongPoll] = defaultdict(_new_poll)
        self._listener = listener
        ledger = Ledger(max_spend, record.spent, self._save_spent)
        # All teams share this service, so a model's limits and --max-spend hold for the whole class.
        self.service = ModelService(ledger, self.warn, stakes=Stakes.WITH_PEOPLE)
        self._wake = asyncio.Event()
        self._load_round()

    def _load_round(self) -> None:
        """Builds the game, the seating and any teams of the record's latest round, resuming their stored matches."""
        record = self.record
        # This game is never played. It gives the roles and the rules.
        self.game = new_game(record.terms.game, record.round)
        self.order = seats_in_order(self.game)
        self.seating = Seating(record, self.order)
        # The names of the baselines that can play under these settings.
        self.baselines = fit_baselines(type(self.game), self.game.settings)
        # Set once the round has ended and its files are written. If no replay can be read, there is still no debrief.
        self.is_closed = False
        self.debrief: Debrief | None = None
        self.teams: dict[int, Team] = {}
        if record.phase != "lobby":
            self.teams = {
                number: self._new_team(number)
                for number in record.round.started
                if self._prepare_replay(number)
            }

    def _prepare_replay(self, number: int) -> bool:
        """Returns whether the team's match can be loaded, after repairing a damaged replay if play is still going on.

        A damaged replay of a round that has ended is left as it is, and cannot be loaded.
        """
        folder = self._folder_of(number)
        damage = damage_in(folder) if (folder / REPLAY).exists() else None
        if damage and self.record.phase == "playing":
            kept = counted(salvage(folder), self.game.turn_name)
            self.warn(
                f"{self.record.name_of(number)} keeps only its first {kept} and plays on, because {damage}"
            )
        return not damage or self.record.phase == "playing"

    def _folder_of(self, number: int) -> Path:
        return team_folder(self.folder, len(self.record.rounds) - 1, number)

    def change_settings(self, settings: dict[str, Any], hidden: list[str]) -> None:
        """Sets the game's settings, and what is hidden from students, for the round that is about to start."""
        self.record.round.settings, self.record.round.hidden = settings, hidden
        self._load_round()

    def start_round(self) -> None:
        self.seating.start()
        self._load_round()

    def add_round(self, following: Round) -> None:
        """Opens the lobby of a new round. A seat becomes free if its student has left, or its baseline cannot play."""
        self.record.rounds.append(following)
        self.record.phase, self.record.step = "lobby", LobbyStep.BRIEFING
        self._load_round()
        for places in following.teams:
            for place in places:
                if place.baseline not in self.baselines:
                    place.baseline = ""
                if place.student not in self.record.students:
                    place.student, place.stood_in = None, False

    def drop_round(self) -> None:
        """Discards the round that is about to start, and returns the class to the previous round's debrief."""
        record = self.record
        record.rounds.pop()
        record.removed_teams = [team for team in record.removed_teams if team not in record.round.started]
        record.phase, record.step = "ended", None
        self._load_round()

    def remove_team(self, number: int) -> None:
        self.seating.remove_team(number)
        self.teams.pop(number, None)

    async def run(self) -> None:
        """Plays each round when it is started, and builds its debrief when it ends, until this task is cancelled."""
        while True:
            self._wake.clear()
            if self.record.phase == "playing":
                await self._play()
            elif self.record.phase == "ended" and not self.is_closed:
                await self._close_round()
            else:
                await self._wake.wait()

    async def _play(self) -> None:
        """Plays all teams' matches until every team has finished, or until the teacher ends the round."""
        matches = {number: asyncio.create_task(self._play_team(number)) for number in self.teams}
        for match in matches.values():
            match.add_done_callback(lambda _: self._wake.set())
        try:
            while self.record.phase == "playing" and not all(match.done() for match in matches.values()):
                await self._wake.wait()
                self._wake.clear()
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
        except Mistake as mistake:  # the prompts' model has failed, but the students can play on
            self.warn(
                f"In {self.record.name_of(number)}, stand-in programs now play the prompts' seats. {mistake}"
            )
            self.teams[number] = self._new_team(number, Access())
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
            self._listener.note(
                f"The debrief is in {self.folder / DEBRIEF_PAGE}. Every decision is in {DEBRIEF_TABLE}, beside it."
            )
            if record.step is None:
                record.step = debrief.opening_step
        self.debrief, self.is_closed = debrief, True
        self.commit()

    def _forget_false_start(self) -> None:
        """Deletes the matches of a round in which no turn was played, and returns the class to the lobby."""
        for folder in map(self._folder_of, range(len(self.record.round.teams))):
            if folder.exists():
                shutil.rmtree(folder)
        self.seating.undo_start()
        self._load_round()
        self.commit()

    def _new_team(self, number: int, access: Access | None = None) -> Team:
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
        changed = partial(self._notify_team, places)
        return Team(record, places, replace(plan, access=access), changed, self._close_due_asks)

    def _close_due_asks(self, due: Team) -> None:
        """Submits the answers of the team `due`, which is ready to end its turn. A program fills in missing ones.

        If the teacher keeps all teams on the same turn, it instead submits those of the teams that are furthest behind,
        and only once all of those are ready.
        """
        closing_now = [due]
        if self.record.together:
            playing = [team for team in self.teams.values() if team.seats and not team.is_over]
            least = min((team.turns for team in playing), default=0)
            closing_now = [team for team in playing if team.turns == least]
        if all(team.is_due for team in closing_now):
            for team in closing_now:
                team.close_asks()

    def _notify_team(self, places: Sequence[Place]) -> None:
        self.poll.publish()
        for place in places:
            if place.student is not None:
                self.polls[place.student].publish()

    def commit(self) -> None:
        """Saves the class's record, wakes the loop that plays its rounds, and notifies every page."""
        self.record.save(self.folder)
        self._wake.set()
        for poll in (self.poll, *self.polls.values()):
            poll.publish()

    def commit_for(self, student: int) -> None:
        """Saves the class's record, and notifies only the teacher's, the projector's and this student's pages."""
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
