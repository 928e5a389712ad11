"""A seat that a person plays in a browser. Its link yields that seat's own view, and nothing else."""

import asyncio
from collections import deque
from typing import Any

from aiohttp import web
from google.protobuf.json_format import MessageToDict

from cogpit.viewer.long_poll import LongPoll
from cogpit.viewer.pages import page
from cogpit.viewer.site import html
from cogpit_proto.v1 import seat_pb2 as wire
from cogpit_referee.game import Fields, Game, Illegal
from cogpit_referee.replies import Unreadable, first_object
from cogpit_referee.seats.seat import Occupant, Question, Reply, Seat

# Key presses that may wait for their tick.
TYPE_AHEAD = 2


class PersonSeat(Seat):
    person = True

    def __init__(self, occupant: Occupant, game: Game[Any], slot: int) -> None:
        super().__init__(occupant)
        self.poll = LongPoll()
        self._game = game
        self._slot = slot
        self._loop = asyncio.get_running_loop()
        self._state: dict[str, object] = {}
        self._asks = 0
        self._open: tuple[Question, asyncio.Future[Reply]] | None = None
        self._due: float | None = None
        self._keys: deque[Fields] = deque(maxlen=TYPE_AHEAD)

    async def open(self, start: wire.Start, gateway_port: int | None) -> None:
        self._update(game=start.game, alias=start.alias, role=start.role, rules=start.rules, slot=start.slot)

    def ask(self, question: Question) -> asyncio.Future[Reply]:
        reply: asyncio.Future[Reply] = self._loop.create_future()
        self._asks += 1
        self._open = question, reply
        self._due = self._loop.time() + question.seconds if question.seconds else None
        if self._keys:
            reply.set_result(self._keys.popleft())
        elif question.seconds == 0:
            reply.set_result(question.kind.idle or {})
        else:
            reply.add_done_callback(lambda _: self.poll.publish())
        view = MessageToDict(
            question.view, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        self._update(
            view=view, kind=question.kind.name, text=self._game.prompt_text(question.view), hint=question.hint
        )
        return reply

    async def close(self, end: wire.End) -> None:
        self._open = None
        self._update(over=True, score=None if end.reason == wire.End.REASON_DISMISSED else end.score)

    def _update(self, **changes: object) -> None:
        self._state |= changes
        self.poll.publish()

    async def handle(self, request: web.Request, rest: str) -> web.Response:
        if rest == "answer" and request.method == "POST":
            try:
                self._answer(request.query.get("ask", ""), (await request.read()).decode(errors="replace"))
            except (Unreadable, Illegal) as error:
                # A slip of the finger costs a person no attempt.
                return web.json_response({"problem": str(error)})
            return web.json_response({})
        if rest != "state":
            return html(page("seat", self._game.name))
        self.connected = True
        self.settled.set()
        await self.poll.wait(request)
        waiting = self._open is not None and not self._open[1].done()
        seconds = self._due - self._loop.time() if waiting and self._due else None
        return web.json_response(
            {
                **self._state,
                "version": self.poll.version,
                "ask": self._asks if waiting else None,
                "seconds": seconds,
            }
        )

    def _answer(self, ask: str, text: str) -> None:
        if self._open is None:
            raise Illegal("there is nothing to decide now")
        question, reply = self._open
        fields = first_object(text)
        self._game.accept(question.kind, self._slot, fields)
        keyed = question.kind.idle is not None
        if not reply.done() and (keyed or ask == str(self._asks)):
            reply.set_result(fields)
        elif keyed:
            self._keys.append(fields)
        else:
            raise Illegal("that turn is over")
