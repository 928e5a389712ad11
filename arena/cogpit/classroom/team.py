"""A person's seat in a class. It holds an answer back until the team's turn closes, so that it can be changed."""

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
from cogpit.web.person import READY_SECONDS, Countdown, PersonSeat, State, ending, introduction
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


class OwnTeam(Protocol):
    """What a seat needs of its team."""

    game: Game[Any]
    places: Sequence[Place]
    countdown: Countdown
    changed: Callable[[], None]

    @property
    def is_held(self) -> bool: ...

    def review(self) -> None: ...


class StudentSeat(PersonSeat):
    """Its team says when it is too late to answer, so the referee has no clock on it."""

    clocked = False
    supervised = True

    def __init__(self, team: OwnTeam, occupant: Occupant, slot: int) -> None:
        super().__init__(occupant, team.game, slot, team.countdown, team.changed)
        self._team = team
        self._held: Fields | None = None
        self.connected = True
        self.settled.set()

    @property
    def is_stood_in(self) -> bool:
        place = self._team.places[self.slot]
        return place.student is None or place.stood_in

    @property
    def is_awaited(self) -> bool:
        return self.is_asked and self._held is None and not self.is_stood_in

    @property
    def has_answered(self) -> bool:
        """Whether its last ask is closed."""
        return self._open is not None and self._open[1].done()

    @property
    def is_reading(self) -> bool:
        return super().is_reading and not self.is_stood_in

    def ask(self, question: Question) -> asyncio.Future[Reply]:
        self._held = None
        reply = super().ask(question)
        # By then the team's other asks are open too.
        self._loop.call_soon(self._team.review)
        reply.add_done_callback(lambda _: self._team.review())
        return reply

    def play_key(self) -> None:
        if not (self._team.is_held or self.is_stood_in):
            super().play_key()

    def close_ask(self) -> None:
        """With no answer, it is left to the stand-in, which the replay marks."""
        assert self._open
        self._keys.clear()
        lack = _STOOD_IN if self.is_stood_in else _OUT_OF_TIME
        self._open[1].set_result(lack if self._held is None else self._held)

    def forget_answer(self) -> None:
        """For a seat that changes hands."""
        self._held = self._state["sent"] = None

    async def close(self, end: wire.End) -> None:
        # A class that is stopped goes on later, so its pages are not told that the match is over.
        self._open = None

    def _answer(self, ask: str, text: str) -> None:
        if self._team.is_held:
            raise Illegal("the game is paused")
        if self.is_stood_in:
            raise Illegal("a stand-in has your seat; take it back first")
        super()._answer(ask, text)

    def _hand_in(self, fields: Fields) -> None:
        self._held = fields
        self.changed()
        self._team.review()


class Team(Spectator):
    """Plays one team's match, and decides when its open asks close."""

    def __init__(
        self,
        record: ClassRecord,
        places: Sequence[Place],
        plan: MatchPlan,
        changed: Callable[[], None],
        fell_due: Callable[["Team"], None],
    ) -> None:
        """It goes on from whatever the plan's folder holds.

        `changed` is called when pages should be told, and `fell_due` when its open asks can be closed.
        """
        self.places = places
        self.changed = changed
        self.game: Game[Any] = plan.game
        self.countdown = Countdown(plan.game)
        # By slot, the turns that a fallback has played.
        self.fallbacks: Counter[int] = Counter()
        self._record = record
        self._fell_due = fell_due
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
        # The turns that are finished.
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
        """Takes the match as its folder has it, without any turn that was still open."""
        self.is_over = True
        if (self._plan.out / REPLAY).exists():
            replay = read_replay(self._plan.out)
            self.game, scores = played(replay)
            self.fallbacks = Counter(slot for turn in replay.turns for slot in fell_back_in(turn))
            self._scores = list(scores)

    @property
    def run(self) -> Run[Any]:
        """Its play so far."""
        return Run(self.game, self._scores)

    def begin(self, header: Header, seats: Sequence[Seat]) -> None:
        self._turn_opened = self._clock_started = self._loop.time()

    def turn(self, turn: Turn) -> None:
        self.turns = max(self.turns, turn["turn"] + 1)
        self._scores.append(fmean(turn["scores"]))
        self.fallbacks.update(fell_back_in(turn))
        self._turn_opened = self._clock_started = self._loop.time()
        self.changed()

    @property
    def is_held(self) -> bool:
        return self._record.paused or self._warming_up is not None

    @property
    def seconds_open(self) -> float:
        """How long the turn has been waiting."""
        return self._loop.time() - self._turn_opened

    @property
    def seconds_left(self) -> float | None:
        """On the class's clock."""
        if self._record.clock and not self.is_held and self.awaited():
            return self._clock_started + self._record.clock - self._loop.time()
        return None

    def awaited(self) -> list[int]:
        """The slots of the students who have yet to answer."""
        if self.is_held:
            return []
        return [slot for slot, seat in self.seats.items() if seat.is_awaited]

    def next_turn_of(self, slot: int) -> int:
        """The first turn that the seat has yet to decide."""
        has_answered = self.seats[slot].has_answered and not self.game.turn_seconds(True)
        return self.turns + has_answered

    def restart_clock(self) -> None:
        """Gives the open turn its full time again."""
        self._clock_started = self._loop.time()
        self.review()

    def go_on(self) -> None:
        """After a pause. A live clock starts only after a countdown."""

        async def warm_up() -> None:
            await self.countdown.run(READY_SECONDS)
            self._warming_up, self._turn_opened = None, self._loop.time()
            self.restart_clock()
            self.changed()

        if not self._warming_up and self.countdown.seconds_left is None:
            self._warming_up = asyncio.create_task(warm_up())

    def review(self) -> None:
        """Says so if its open asks are due, or else comes back when they will be."""
        if self._timer:
            self._timer.cancel()
        for seat in self.seats.values():
            seat.play_key()
        if self.is_due:
            self._fell_due(self)
        elif (wait := self._patience()) is not None:
            self._timer = self._loop.call_later(wait, self.review)

    @property
    def is_due(self) -> bool:
        """Whether it has open asks, and no reason of its own to keep them open."""
        wait = self._patience()
        return wait is not None and wait <= 0

    def close_asks(self) -> None:
        for seat in self.seats.values():
            if seat.is_asked:
                seat.close_ask()

    def _patience(self) -> float | None:
        """The seconds until the open asks are due. Stand-ins play last, so a student who comes back can still play."""
        if self.is_held or not any(seat.is_asked for seat in self.seats.values()):
            return None
        if self.awaited():
            return self.seconds_left
        is_deserted = all(seat.is_stood_in for seat in self.seats.values())
        if is_deserted and not self.game.turn_seconds(True):
            return self._clock_started + STAND_IN_SECONDS - self._loop.time()
        return 0

    def state_of(self, slot: int) -> State:
        """For the page of that seat's student."""
        if self.is_over:
            return introduction(self.game, slot) | ending(self.game, slot)
        return self.seats[slot].state() | {"seconds": self.seconds_left if slot in self.awaited() else None}


def _resumed(plan: MatchPlan) -> MatchPlan:
    """With the finished turns that its folder holds, if any."""
    if not (plan.out / REPLAY).exists():
        # A kill before the first line leaves this, and no more.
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
