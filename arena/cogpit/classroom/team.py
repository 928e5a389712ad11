"""Plays one team's match in a class. Students can change their answers until the team's turn closes."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, Protocol

from cogpit.classroom.record import ClassRecord, Place, fell_back_in
from cogpit.match.plan import MatchPlan
from cogpit.match.run import run_match
from cogpit.players.journal import steps_made
from cogpit.players.kinds import kind_of
from cogpit.reports.lessons import Run, played
from cogpit.web.person import READY_SECONDS, Countdown, PersonSeat, State, final_state, opening_state
from cogpit_proto.v1 import seat_pb2 as wire
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.game import Fields, Game, Illegal
from cogpit_referee.match.loop import Past, Spectator
from cogpit_referee.replay.formats import Header, Turn
from cogpit_referee.replay.reading import read_replay
from cogpit_referee.replay.records import PRIVATE, REPLAY, ResumedRecords
from cogpit_referee.seats.seat import Occupant, Question, Reply, Seat

_STOOD_IN = Failure(Cause.AWAY, "a stand-in played")
_OUT_OF_TIME = Failure(Cause.TIMEOUT, "the class's clock ran out")

# Where stand-ins have all of a team's seats, a turn takes this long, so that a student can still come back.
STAND_IN_SECONDS = 3


class TeamOfSeat(Protocol):
    """The attributes and methods of a `Team` that a `StudentSeat` needs."""

    game: Game[Any]
    places: Sequence[Place]
    countdown: Countdown
    changed: Callable[[], None]

    @property
    def is_paused(self) -> bool: ...

    def check_due(self) -> None: ...


class StudentSeat(PersonSeat):
    """A student's seat in a class, which keeps the student's answer until the team's turn closes.

    The team decides when time is up, so the referee does not time this seat.
    """

    clocked = False
    supervised = True

    def __init__(self, team: TeamOfSeat, occupant: Occupant, slot: int) -> None:
        super().__init__(occupant, team.game, slot, team.countdown, team.changed)
        self._team = team
        self._pending: Fields | None = None
        self.mark_present()

    @property
    def is_stood_in(self) -> bool:
        place = self._team.places[self.slot]
        return place.student is None or place.stood_in

    @property
    def is_awaited(self) -> bool:
        return self.is_asked and self._pending is None and not self.is_stood_in

    @property
    def has_answered(self) -> bool:
        """Returns whether the seat's latest request for a decision is closed, by an answer or by a fallback."""
        return self._open is not None and self._open[1].done()

    @property
    def is_reading(self) -> bool:
        return super().is_reading and not self.is_stood_in

    def ask(self, question: Question) -> asyncio.Future[Reply]:
        self._pending = None
        reply = super().ask(question)
        # The check is deferred, so that the team's other asks are open by then.
        self._loop.call_soon(self._team.check_due)
        reply.add_done_callback(lambda _: self._team.check_due())
        return reply

    def play_key(self) -> None:
        if not (self._team.is_paused or self.is_stood_in):
            super().play_key()

    def close_ask(self) -> None:
        """Submits the student's answer to the pending request. With no answer, a fallback program decides instead."""
        assert self._open
        self._keys.clear()
        failure = _STOOD_IN if self.is_stood_in else _OUT_OF_TIME
        self._open[1].set_result(failure if self._pending is None else self._pending)

    def forget_answer(self) -> None:
        """Discards the answer given so far in this turn, for when another student takes the seat."""
        self._pending = self._state["sent"] = None

    async def close(self, end: wire.End) -> None:
        # A class that is stopped goes on later, so its pages are not told that the match is over.
        self._open = None

    def _answer(self, ask: str, text: str) -> None:
        if self._team.is_paused:
            raise Illegal("the game is paused")
        if self.is_stood_in:
            raise Illegal("a stand-in is playing your seat, so take your seat back first")
        super()._answer(ask, text)

    def _submit(self, fields: Fields) -> None:
        self._pending = fields
        self.changed()
        self._team.check_due()


class Team(Spectator):
    """One team in a class. It plays the team's match, and decides when the time to answer in each turn is over."""

    def __init__(
        self,
        record: ClassRecord,
        places: Sequence[Place],
        plan: MatchPlan,
        changed: Callable[[], None],
        on_due: Callable[["Team"], None],
    ) -> None:
        """Prepares the team's match, resuming from any turns that the plan's folder holds.

        The team calls `changed` when its pages have news, and `on_due` when its answers are ready to be submitted.
        """
        self.places = places
        self.changed = changed
        self.game: Game[Any] = plan.game
        self.countdown = Countdown(plan.game)
        # How many turns a stand-in has played for each slot.
        self.fallbacks: Counter[int] = Counter()
        # The match's latest event of each type.
        self.events: dict[str, Any] = {}
        self._record = record
        self._on_due = on_due
        self._scores = [fmean(self.game.scores())]
        self._loop = asyncio.get_running_loop()
        self._turn_opened = self._clock_started = self._loop.time()
        self._timer: asyncio.TimerHandle | None = None
        self._warming_up: asyncio.Task[None] | None = None
        people = (slot for slot in self.game.slots if kind_of(plan.occupants[slot]).person)
        self.seats = {slot: StudentSeat(self, plan.occupants[slot], slot) for slot in people}
        self._plan = replace(
            _resumed(plan), seats=self.seats, spectators=[self.countdown, *self.seats.values(), self]
        )
        # The number of finished turns.
        self.turns = len(self._plan.past.steps) // len(self.game.kinds) if self._plan.past else 0
        self.is_over = False

    async def play(self) -> None:
        if self.turns < self.game.turns:
            await run_match(self._plan)
        else:
            self.close()
        self.is_over = True
        self.changed()

    def close(self) -> None:
        """Marks the match as over, and reloads it from its stored replay, which drops any unfinished turn."""
        self.is_over = True
        if (self._plan.out / REPLAY).exists():
            replay = read_replay(self._plan.out)
            self.game, scores = played(replay)
            self.fallbacks = Counter(slot for turn in replay.turns for slot in fell_back_in(turn))
            self._scores = list(scores)

    @property
    def run(self) -> Run[Any]:
        """Returns the team's game, with the mean of its seats' scores at the start and after each turn so far."""
        return Run(self.game, self._scores)

    def begin(self, header: Header, seats: Sequence[Seat]) -> None:
        self.events |= {event["type"]: event for event in header["events"]}
        self._turn_opened = self._clock_started = self._loop.time()

    def turn(self, turn: Turn) -> None:
        self.events |= {event["type"]: event for event in turn["events"]}
        self.turns = max(self.turns, turn["turn"] + 1)
        self._scores.append(fmean(turn["scores"]))
        self.fallbacks.update(fell_back_in(turn))
        self._turn_opened = self._clock_started = self._loop.time()
        self.changed()

    @property
    def is_paused(self) -> bool:
        return self._record.paused or self._warming_up is not None

    @property
    def seconds_open(self) -> float:
        """Returns the seconds since the current turn began."""
        return self._loop.time() - self._turn_opened

    @property
    def seconds_left(self) -> float | None:
        """Returns the seconds that students have left to answer, or None if no clock is running for this team."""
        if self._record.clock and not self.is_paused and self.awaited():
            return self._clock_started + self._record.clock - self._loop.time()
        return None

    def awaited(self) -> list[int]:
        """Returns the slots of the students who have yet to answer. The list is empty while the game is paused."""
        if self.is_paused:
            return []
        return [slot for slot, seat in self.seats.items() if seat.is_awaited]

    def next_turn_of(self, slot: int) -> int:
        """Returns the first turn that the seat has yet to decide."""
        has_answered = self.seats[slot].has_answered and not self.game.turn_seconds(True)
        return self.turns + has_answered

    def restart_clock(self) -> None:
        """Restarts the clock for answering in the current turn, and then checks whether the turn is ready to end."""
        self._clock_started = self._loop.time()
        self.check_due()

    def resume(self) -> None:
        """Resumes play after a pause. A real-time game resumes after a short countdown."""

        async def warm_up() -> None:
            await self.countdown.run(READY_SECONDS)
            self._warming_up, self._turn_opened = None, self._loop.time()
            self.restart_clock()
            self.changed()

        if not self._warming_up and self.countdown.seconds_left is None:
            self._warming_up = asyncio.create_task(warm_up())

    def check_due(self) -> None:
        """Plays a queued key press for each seat that has one, and calls `on_due` if the turn is ready to end.

        If the turn will be ready at a known time, it sets a timer to check again then.
        """
        if self._timer:
            self._timer.cancel()
        for seat in self.seats.values():
            seat.play_key()
        if self.is_due:
            self._on_due(self)
        elif (wait := self._seconds_until_due()) is not None:
            self._timer = self._loop.call_later(wait, self.check_due)

    @property
    def is_due(self) -> bool:
        """Returns whether the pending answers should be submitted now, because time is up or no student is awaited."""
        wait = self._seconds_until_due()
        return wait is not None and wait <= 0

    def close_asks(self) -> None:
        for seat in self.seats.values():
            if seat.is_asked:
                seat.close_ask()

    def _seconds_until_due(self) -> float | None:
        """Returns the seconds until the team's answers are due, or None while it is paused or has no deadline.

        Otherwise it is 0 once no student is awaited. But if programs stand in for all the students of a turn-based
        game, each turn lasts STAND_IN_SECONDS, so that a student can come back.
        """
        if self.is_paused or not any(seat.is_asked for seat in self.seats.values()):
            return None
        if self.awaited():
            return self.seconds_left
        is_deserted = all(seat.is_stood_in for seat in self.seats.values())
        if is_deserted and not self.game.turn_seconds(True):
            return self._clock_started + STAND_IN_SECONDS - self._loop.time()
        return 0

    def state_of(self, slot: int) -> State:
        """Returns the state to send to the page of the student in that slot."""
        if self.is_over:
            return opening_state(self.game, slot) | final_state(self.game, slot)
        return self.seats[slot].state() | {"seconds": self.seconds_left if slot in self.awaited() else None}


def _resumed(plan: MatchPlan) -> MatchPlan:
    """Returns the plan, changed to continue after any finished turns that its folder holds.

    If the folder has no replay, it deletes any private files that an interrupted start left there.
    """
    if not (plan.out / REPLAY).exists():
        # A kill before the replay's first line was written can leave files in `private/`.
        for leftover in (plan.out / PRIVATE).glob("*"):
            leftover.unlink()
        if (plan.out / PRIVATE).exists():
            (plan.out / PRIVATE).rmdir()
        return plan
    replay = read_replay(plan.out)
    steps = steps_made(replay, played(replay, 0).game, played(replay).game.turn)
    return replace(
        plan, past=Past(None, steps), records=ResumedRecords(plan.out, replay.header, replay.turns)
    )
