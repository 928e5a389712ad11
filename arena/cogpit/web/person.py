"""A seat that a person plays in a browser, the state that its page is sent, and the countdown before play."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any

from aiohttp import web
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from cogpit.formatting import Precision, counted
from cogpit.reports.lessons import lesson_of, seats_in_order
from cogpit_proto.v1 import seat_pb2 as wire
from cogpit_referee.game import Fields, Game, Illegal
from cogpit_referee.match.loop import Spectator, start_message
from cogpit_referee.replay.formats import Turn
from cogpit_referee.replay.steps import moves_in
from cogpit_referee.replies import Unreadable, first_object
from cogpit_referee.seats.seat import Occupant, Question, Reply, Seat

# In a real-time game, this many key presses can be queued for later turns.
TYPE_AHEAD = 2
# People get the first of these to read the rules before a real-time game. Once all are ready, they get the second.
READING_SECONDS, READY_SECONDS = 15, 3

State = dict[str, Any]


def opening_state(game: Game[Any], slot: int) -> State:
    """Returns what a person's page is sent before the match starts: the seat's role, its rules and a guide."""
    start, settings, lesson = start_message(game, slot), game.public_settings(slot), lesson_of(game.name)
    guide = lesson.guide(settings, start.role)
    return {
        "game": game.name,
        "slot": slot,
        "alias": start.alias,
        "role": start.role,
        "rules": start.rules,
        # The seat's position in the order of roles, which decides its colour.
        "place": seats_in_order(game).index(slot),
        "turn_name": game.turn_name,
        "guide": guide and [*guide, *pace_note(game)],
        "constants": lesson.constants(settings, start.role),
        "ask": None,
        "seconds": None,
    }


def pace_note(game: Game[Any]) -> list[str]:
    """Returns a list with one sentence on the speed of a real-time game, or an empty list for any other game."""
    if seconds := game.turn_seconds(True):
        minutes = counted(max(1, round(seconds * game.turns / 60)), "minute")
        return [f"A {game.turn_name} passes every {seconds:g} seconds, and the game lasts about {minutes}."]
    return []


def final_state(game: Game[Any], slot: int) -> State:
    """Returns what a person's page is sent when the match is over: the seat's score and its last view."""
    score = game.scores()[slot]
    scored = {"score": score, "score_text": Precision.of_scores(game.name).single(score)}
    return {"over": True, **scored, **_view_state(game, game.view(slot))}


def _view_state(game: Game[Any], view: Message) -> State:
    return {"view": as_json(view), "text": game.prompt_text(view)}


def as_json(message: Message) -> State:
    return MessageToDict(message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)


class Countdown(Spectator):
    """Delays the start of a real-time match, so that the people in it have time to get ready."""

    def __init__(self, game: Game[Any]) -> None:
        self._seats: list[PersonSeat] = []
        self._is_live = game.turn_seconds(True) > 0
        self._timer: asyncio.Timeout | None = None

    def add(self, seat: "PersonSeat") -> None:
        self._seats.append(seat)

    @property
    def seconds_left(self) -> float | None:
        due = self._timer.when() if self._timer else None
        return due and due - asyncio.get_running_loop().time()

    async def arrive(self) -> None:
        await self.run(READING_SECONDS)

    async def run(self, seconds: float) -> None:
        if not (self._is_live and self._seats):
            return
        try:
            async with asyncio.timeout(seconds) as self._timer:
                self.refresh()
                await asyncio.Event().wait()
        except TimeoutError:
            pass
        finally:
            self._timer = None

    def refresh(self) -> None:
        """Shortens the countdown if everyone is ready, and then notifies every seat's page."""
        is_long = (self.seconds_left or 0) > READY_SECONDS
        if self._timer and is_long and not any(seat.is_reading for seat in self._seats):
            self._timer.reschedule(asyncio.get_running_loop().time() + READY_SECONDS)
        for seat in self._seats:
            seat.changed()


class PersonSeat(Seat, Spectator):
    """A seat that a person plays in a browser. Each request for a decision stays open until their page answers it."""

    person = True

    def __init__(
        self,
        occupant: Occupant,
        game: Game[Any],
        slot: int,
        countdown: Countdown,
        changed: Callable[[], None],
    ) -> None:
        """Creates the seat and adds it to the countdown. The seat calls `changed` whenever its page has news."""
        super().__init__(occupant)
        self.slot = slot
        self.changed = changed
        self._game = game
        self._countdown = countdown
        self._loop = asyncio.get_running_loop()
        self._state = opening_state(game, slot)
        self._ready = False
        self._asks = 0
        self._open: tuple[Question, asyncio.Future[Reply]] | None = None
        self._due: float | None = None
        self._keys: deque[Fields] = deque(maxlen=TYPE_AHEAD)
        countdown.add(self)

    @property
    def is_asked(self) -> bool:
        return self._open is not None and not self._open[1].done()

    @property
    def is_reading(self) -> bool:
        return not self._ready

    def mark_present(self) -> None:
        """Records that the person has arrived, so that the match stops waiting for this seat to connect."""
        self.connected = True
        self.settled.set()

    async def open(self, start: wire.Start, gateway_port: int | None) -> None:
        self.changed()

    def ask(self, question: Question) -> asyncio.Future[Reply]:
        reply: asyncio.Future[Reply] = self._loop.create_future()
        # An ask's number follows from the turn, so that a form from before a restart cannot answer a different ask.
        self._asks = max(self._asks, self._game.turn * len(self._game.kinds)) + 1
        self._open = question, reply
        self._due = self._loop.time() + question.seconds if question.seconds else None
        asked = {"kind": question.kind.name, "hint": question.hint, "sent": None}
        self._update(_view_state(self._game, question.view) | asked)
        self.play_key()
        if not reply.done():
            reply.add_done_callback(lambda _: self.changed())
        return reply

    def play_key(self) -> None:
        """Answers the pending request for a move, if there is one, with the oldest queued key press.

        If no key is queued and the request allows no time to wait, it answers with the game's idle action.
        """
        if self._open and self.is_asked:
            question, reply = self._open
            if self._keys:
                reply.set_result(self._keys.popleft())
            elif question.seconds == 0:
                reply.set_result(question.kind.idle or {})

    def turn(self, turn: Turn) -> None:
        """Notes any action that a fallback played for the person, for their page. A real-time game notes none."""
        missed = [
            {"turn": turn["turn"] + self._game.first_turn, "action": move["action"], "cause": cause}
            for move, cause in moves_in(turn)
            if cause and move["slot"] == self.slot and move["action"]
        ]
        self._state["missed"] = missed[-1] if missed and not self._game.turn_seconds(True) else None

    async def close(self, end: wire.End) -> None:
        self._open = None
        stopped = end.reason == wire.End.REASON_DISMISSED
        self._update({"over": True, "score": None} if stopped else final_state(self._game, self.slot))

    def _update(self, changes: State) -> None:
        self._state |= changes
        self.changed()

    def state(self) -> State:
        return self._state | {
            "ask": self._asks if self.is_asked else None,
            "seconds": self._due - self._loop.time() if self.is_asked and self._due else None,
            "countdown": self._countdown.seconds_left,
            "ready": self._ready,
        }

    async def receive(self, request: web.Request, route: str) -> web.Response:
        """Handles a POST from the person's page: either their decision, or a signal that they are ready to start."""
        try:
            if route == "answer":
                self._answer(request.query.get("ask", ""), (await request.read()).decode(errors="replace"))
            elif route == "ready":
                self._ready = True
                self._countdown.refresh()
            else:
                raise web.HTTPNotFound
        except (Unreadable, Illegal) as error:
            # A mistyped answer does not use up one of the seat's attempts.
            return web.json_response({"problem": str(error)})
        return web.json_response({})

    def _answer(self, ask: str, text: str) -> None:
        if self._open is None:
            raise Illegal("there is nothing to decide now")
        question, reply = self._open
        fields = first_object(text)
        action = self._game.accept(question.kind, self.slot, fields)
        if question.kind.idle is None:
            if reply.done() or ask != str(self._asks):
                raise Illegal("that turn is over")
            self._state["sent"] = action
            self._submit(fields)
        elif reply.done():
            self._keys.append(fields)
        else:
            reply.set_result(fields)

    def _submit(self, fields: Fields) -> None:
        assert self._open
        self._open[1].set_result(fields)
