"""A class's links: the teacher's, the projector's, the two ways to join, and each student's own."""

import secrets
import time
from functools import partial
from typing import Any

import segno
from aiohttp import web
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, validate_call

from cogpit.classroom import boards, closing
from cogpit.classroom.guessing import Guesses
from cogpit.classroom.room import Room
from cogpit.classroom.seating import NAME_LENGTH
from cogpit.viewer.long_poll import POLL_SECONDS
from cogpit.viewer.pages import page, replay_page
from cogpit.viewer.site import Site, html
from cogpit_referee.mistakes import Mistake, describe
from cogpit_referee.replays import read_replay

# A page that has not asked for news for this long is taken to be closed, or its phone to be locked.
OFFLINE_SECONDS = POLL_SECONDS + 5
# One address may give so many wrong codes at once, and so many more for each seat.
WRONG_CODES, WRONG_CODES_PER_SEAT = 30, 3
TEACHERS_ACTIONS = (
    *("seat", "clear", "remove", "deal", "fill", "grow"),
    *("start", "pause", "clock", "stand_in", "end"),
)


class _Application(BaseModel):
    """What the page for joining sends."""

    name: str
    code: str = ""
    device: str = Field("", max_length=64)


def _problem(words: object, status: int = 200) -> web.Response:
    return web.json_response({"problem": str(words)}, status=status)


class Routes:
    def __init__(self, room: Room, site: Site) -> None:
        self._room = room
        self._site = site
        record = room.record
        self._guesses = Guesses(WRONG_CODES + WRONG_CODES_PER_SEAT * len(record.teams) * len(room.order))
        # By student, when their page last asked for news.
        self._heard: dict[int, float] = {}
        self.teacher_link = site.add(self._teacher, record.teacher_token)
        self.projector_link = site.add(self._projector, record.projector_token)
        self.join_link = site.add(partial(self._door, needs_code=False), record.join_token)
        site.add_front(partial(self._door, needs_code=True))
        for student in record.students:
            self._link_of(student)

    def _page(self, name: str, data: object = None) -> web.Response:
        return html(page(f"classroom/{name}", self._room.game.name, data))

    def _invitation(self) -> dict[str, str]:
        qr = segno.make(self.join_link, error="m").svg_data_uri(scale=8, light="white", omitsize=True)
        return {
            "address": self._site.origin,
            "code": self._room.record.code,
            "link": self.join_link,
            "qr": qr,
        }

    def _link_of(self, student: int) -> str:
        token = self._room.record.students[student].token
        self._site.add(partial(self._student, student), token)
        return f"/{token}/"

    async def _door(self, request: web.Request, rest: str, *, needs_code: bool) -> web.Response:
        if request.method != "POST":
            facts = {"id": self._room.record.id, "needsCode": needs_code, "nameLength": NAME_LENGTH}
            return self._page("join", facts)
        try:
            application = _Application.model_validate_json(await request.read())
            if needs_code and (refusal := self._check_code(request.remote or "", application.code)):
                return refusal
            student = self._room.join(application.name, application.device)
        except ValidationError as error:
            return _problem(describe(error), 400)
        except Mistake as mistake:
            return _problem(mistake)
        return web.json_response({"link": self._link_of(student)})

    def _check_code(self, address: str, typed: str) -> web.Response | None:
        """The refusal, if there is one. Past the limit even the right code is refused, or guessing would go on."""
        if not self._guesses.may_try(address, time.monotonic()):
            return _problem(
                "Too many wrong codes have come from here. Wait a minute, or scan the QR code.", 429
            )
        code = "".join(filter(str.isalnum, typed)).upper()
        if secrets.compare_digest(code.encode(), self._room.record.code.encode()):
            return None
        self._guesses.count_wrong(address, time.monotonic())
        return _problem("That is not the code. Check it against the screen.")

    async def _student(self, student: int, request: web.Request, rest: str) -> web.Response:
        room = self._room
        if rest == "state" and student in room.record.students:
            self._hear(student)
            await room.polls[student].wait(request)
        elif request.method == "POST":
            await request.read()  # so that the seat cannot change hands between finding it and answering
        if student not in room.record.students:
            raise web.HTTPNotFound(text=f"You are no longer in this class. Join again at {self._site.origin}")
        if request.method == "POST":
            return await self._act_as(student, request, rest)
        return web.json_response(boards.for_student(room, student)) if rest == "state" else self._page("seat")

    def _hear(self, student: int) -> None:
        if student not in self._online():
            self._room.poll.publish()
        self._heard[student] = time.monotonic()

    def _online(self) -> set[int]:
        since = time.monotonic() - OFFLINE_SECONDS
        return {student for student, heard in self._heard.items() if heard > since}

    async def _act_as(self, student: int, request: web.Request, route: str) -> web.Response:
        room = self._room
        where = room.seating.where_is(student)
        team = room.teams.get(where[0]) if where else None
        if not (where and team) or team.is_over:
            return _problem("there is nothing to decide now")
        if route != "back":
            return await team.seats[where[1]].receive(request, route)
        await room.stand_in(where, False)
        room.commit()
        return web.json_response({})

    async def _projector(self, request: web.Request, rest: str) -> web.Response:
        if request.method == "POST":
            raise web.HTTPMethodNotAllowed("POST", ["GET"])
        if rest != "state":
            return self._page("projector", self._invitation())
        await self._room.poll.wait(request)
        return web.json_response(boards.for_projector(self._room))

    async def _teacher(self, request: web.Request, rest: str) -> web.Response:
        room = self._room
        if request.method == "POST":
            return await self._act(request, rest)
        if rest == "state":
            await room.poll.wait(request)
            return web.json_response(boards.for_teacher(room, self._online()))
        if not rest:
            return self._page("teacher", self._invitation() | {"projector": self.projector_link})
        if room.debrief and rest == closing.DEBRIEF_TABLE:
            return web.Response(body=(room.folder / rest).read_bytes(), content_type="text/csv")
        if room.debrief and rest in closing.replay_pages(room.folder).values():
            return html(replay_page(read_replay((room.folder / rest).parent)))
        raise web.HTTPNotFound

    async def _act(self, request: web.Request, action: str) -> web.Response:
        if action not in TEACHERS_ACTIONS:
            raise web.HTTPNotFound
        try:
            arguments = _ARGUMENTS.validate_json(await request.read())
            await validate_call(getattr(self._room, action))(**arguments)
        except ValidationError as error:
            return _problem(describe(error), 400)
        except Mistake as mistake:
            return _problem(mistake)
        self._room.commit()
        return web.json_response({})


_ARGUMENTS = TypeAdapter(dict[str, Any])
