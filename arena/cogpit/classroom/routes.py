"""Handles a class's HTTP requests: joining, and the pages of the students, the projector and the teacher."""

import secrets
import time
from collections.abc import Awaitable, Container
from functools import partial
from typing import Annotated, Any

import segno
from aiohttp import web
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, validate_call

from cogpit.classroom import boards
from cogpit.classroom.room import Room
from cogpit.classroom.rounds import settings_form
from cogpit.classroom.seating import NAME_LENGTH
from cogpit.classroom.stored import DEBRIEF_TABLE
from cogpit.classroom.teacher import ACTIONS, Teacher
from cogpit.web.pages import page, replay_page
from cogpit.web.site import POLL_SECONDS, Site, html
from cogpit_referee.mistakes import Mistake, describe
from cogpit_referee.replay.reading import read_replay
from cogpit_referee.replay.records import encode

# An address's wrong codes are forgotten one at a time, at this interval.
SECONDS_PER_GUESS = 2
# A page that has not asked for news for this long is taken to be closed, or its phone to be locked.
OFFLINE_SECONDS = POLL_SECONDS + 5
# One address may send a burst of WRONG_CODES wrong codes, and WRONG_CODES_PER_SEAT more for each seat.
WRONG_CODES, WRONG_CODES_PER_SEAT = 30, 3
# The largest value that a student can guess in the debrief.
MOST_GUESSED = 1000

_ARGUMENTS = TypeAdapter(dict[str, Any])


class WrongCodes:
    """A limit on how fast one address can try wrong class codes.

    Only wrong codes count, so any number of students behind one address can send the right one.
    """

    def __init__(self, allowance: int) -> None:
        """Creates a limit that lets one address send `allowance` wrong codes in a burst."""
        self._allowance = allowance
        # By address, when all its wrong codes will have been forgotten.
        self._clear_at: dict[str, float] = {}

    def may_try(self, address: str, now: float) -> bool:
        return self._clear_at.get(address, now) - now <= (self._allowance - 1) * SECONDS_PER_GUESS

    def count_wrong(self, address: str, now: float) -> None:
        self._clear_at = {known: until for known, until in self._clear_at.items() if until > now}
        self._clear_at[address] = self._clear_at.get(address, now) + SECONDS_PER_GUESS


class _Guess(BaseModel):
    """A student's answer to the debrief's question, with a value for each turn."""

    values: list[Annotated[int, Field(ge=0, le=MOST_GUESSED)]]


class _JoinRequest(BaseModel):
    """The form that a student sends to join a class."""

    name: str
    code: str = ""
    device: str = Field("", max_length=64)


def _problem(words: object, status: int = 200) -> web.Response:
    return web.json_response({"problem": str(words)}, status=status)


class Routes:
    def __init__(self, room: Room, site: Site) -> None:
        self._room = room
        self._site = site
        self._teacher_actions = Teacher(room)
        record = room.record
        self._wrong_codes = WrongCodes(
            WRONG_CODES + WRONG_CODES_PER_SEAT * len(record.round.teams) * len(room.order)
        )
        # By student, when their page last asked for news.
        self._last_poll: dict[int, float] = {}
        self.teacher_link = site.add(self._teacher, record.teacher_token)
        self.projector_link = site.add(self._projector, record.projector_token)
        self.join_link = site.add(partial(self._join, needs_code=False), record.join_token)
        site.add_root(partial(self._join, needs_code=True))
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

    async def _join(self, request: web.Request, rest: str, *, needs_code: bool) -> web.Response:
        if request.method != "POST":
            facts = {"id": self._room.record.id, "needsCode": needs_code, "nameLength": NAME_LENGTH}
            return self._page("join", facts)
        try:
            joining = _JoinRequest.model_validate_json(await request.read())
            if needs_code and (refusal := self._check_code(request.remote or "", joining.code)):
                return refusal
            student = self._room.seating.join(joining.name, joining.device)
        except ValidationError as error:
            return _problem(describe(error), 400)
        except Mistake as mistake:
            return _problem(mistake)
        self._room.commit_for(student)
        return web.json_response({"link": self._link_of(student)})

    def _check_code(self, address: str, typed: str) -> web.Response | None:
        """Returns a response that refuses the typed class code, or None if the code is accepted.

        An address that has sent too many wrong codes is refused even the right one, or it could go on guessing.
        """
        if not self._wrong_codes.may_try(address, time.monotonic()):
            return _problem(
                "Too many wrong codes have come from this network. Wait a minute, or scan the QR code.", 429
            )
        code = "".join(filter(str.isalnum, typed)).upper()
        if secrets.compare_digest(code.encode(), self._room.record.code.encode()):
            return None
        self._wrong_codes.count_wrong(address, time.monotonic())
        return _problem("That is not the code. Check it against the screen.")

    async def _student(self, student: int, request: web.Request, rest: str) -> web.Response:
        room = self._room
        if rest == "state" and student in room.record.students:
            self._mark_online(student)
            await room.polls[student].wait(request)
        elif request.method == "POST":
            await request.read()  # so that the seat cannot change hands between finding it and answering
        if student not in room.record.students:
            raise web.HTTPNotFound(text=f"You are no longer in this class. Join again at {self._site.origin}")
        if request.method == "POST":
            return await _response_to(self._act_as(student, request, rest))
        if rest == "state":
            return _json(boards.for_student(room, student))
        if rest == "debrief" and room.debrief:
            name = room.record.students[student].name
            return _json(room.debrief.for_person(lambda person: person["name"] == name))
        if rest:
            raise web.HTTPNotFound
        return self._page("seat")

    def _mark_online(self, student: int) -> None:
        if student not in self._online():
            self._room.poll.publish()
        self._last_poll[student] = time.monotonic()

    def _online(self) -> set[int]:
        since = time.monotonic() - OFFLINE_SECONDS
        return {student for student, polled in self._last_poll.items() if polled > since}

    async def _act_as(self, student: int, request: web.Request, route: str) -> web.Response | None:
        room = self._room
        where = room.seating.where_is(student)
        team = room.teams.get(where[0]) if where else None
        if route == "guess":
            self._take_guess(student, _Guess.model_validate_json(await request.read()).values)
        elif route == "leave":
            room.seating.leave(student)
            room.commit()
        elif route == "back" and where and room.record.phase == "lobby":
            room.seating.place(where).stood_in = False
            room.commit()
        elif not (where and team) or team.is_over:
            raise Mistake("there is nothing to decide now")
        elif route == "back":
            await self._teacher_actions.stand_in(where, False)
            room.commit()
        else:
            return await team.seats[where[1]].receive(request, route)
        return None

    def _take_guess(self, student: int, values: list[int]) -> None:
        question = self._room.debrief and self._room.debrief.open_question
        if not (question and student in question.guessers):
            raise Mistake("You cannot send a guess now.")
        if len(values) != question.outcome.turns:
            raise Mistake(f"A guess needs {question.outcome.turns} numbers.")
        question.record.guesses[student] = values
        self._room.commit_for(student)

    async def _projector(self, request: web.Request, rest: str) -> web.Response:
        room = self._room
        if request.method == "POST":
            # A presenter's keys go to the window that is projected.
            return await self._act(request, rest, allowed={"step"})
        if rest == "state":
            await room.poll.wait(request)
            return _json(boards.for_projector(room))
        if rest == "debrief" and room.debrief:
            return _json(room.debrief.for_projector())
        return self._replay_page(rest) if rest else self._page("projector", self._invitation())

    async def _teacher(self, request: web.Request, rest: str) -> web.Response:
        room = self._room
        if request.method == "POST":
            return await self._act(request, rest, allowed=ACTIONS)
        match rest:
            case "state":
                await room.poll.wait(request)
                return _json(boards.for_teacher(room, self._online()))
            case "settings":
                return _json(settings_form(room.game, room.record.round))
            case "charts":
                return _json(boards.charts_so_far(room))
            case "debrief" if room.debrief:
                return _json(room.debrief.for_teacher())
            case name if name == DEBRIEF_TABLE and room.debrief:
                return web.Response(body=(room.folder / rest).read_bytes(), content_type="text/csv")
        facts = self._invitation() | {"projector": self.projector_link}
        return self._replay_page(rest) if rest else self._page("teacher", facts)

    def _replay_page(self, rest: str) -> web.Response:
        match, debrief = rest.removesuffix("/replay.html"), self._room.debrief
        if debrief and match != rest and match in debrief.matches():
            return html(replay_page(read_replay(self._room.folder / match)))
        raise web.HTTPNotFound

    async def _act(self, request: web.Request, action: str, allowed: Container[str]) -> web.Response:
        async def act() -> None:
            arguments = _ARGUMENTS.validate_json(await request.read())
            await validate_call(getattr(self._teacher_actions, action))(**arguments)
            self._room.commit()

        if action not in allowed:
            raise web.HTTPNotFound
        return await _response_to(act())


async def _response_to(work: Awaitable[web.Response | None]) -> web.Response:
    """Awaits the work and returns its response, or an empty JSON object if it gives none.

    If the work raises a Mistake or a ValidationError, it returns a JSON response that describes the problem.
    """
    try:
        response = await work
    except ValidationError as error:
        return _problem(describe(error), 400)
    except Mistake as mistake:
        return _problem(mistake)
    return web.json_response({}) if response is None else response


def _json(facts: object) -> web.Response:
    return web.json_response(facts, dumps=encode)
