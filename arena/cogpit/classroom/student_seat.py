"""A person's seat in a class. It holds an answer back until the team's turn closes, so that it can be changed."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from cogpit.classroom.person import Countdown, PersonSeat
from cogpit.classroom.record import Place
from cogpit_proto.v1 import seat_pb2 as wire
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.game import Fields, Game, Illegal
from cogpit_referee.seats.seat import Occupant, Question, Reply

_STOOD_IN = Failure(Cause.AWAY, "a stand-in played")
_OUT_OF_TIME = Failure(Cause.TIMEOUT, "the class's clock ran out")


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
