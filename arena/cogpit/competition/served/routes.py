"""The HTTP routes of a served competition: each entrant's secret link, and the public pages."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Callable, Coroutine
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from statistics import fmean
from typing import Any, TypeVar

from aiohttp import web
from pydantic import BaseModel, StrictInt, ValidationError

from cogpit.blocking import SecondLoop
from cogpit.coaching.stored_pages import StoredPages
from cogpit.competition.publishing import README, folder_name
from cogpit.competition.served.board import Board, notice_of, shown, terms_for_entrants
from cogpit.competition.served.competition import PACKS, PRACTICE, SITE, Competition
from cogpit.competition.served.gradebook import Gradebook
from cogpit.competition.served.pipeline import Pipeline
from cogpit.competition.served.receiving import Receiver, Refused, uploads_of_the_last_day
from cogpit.competition.served.terms import STARTING_ORDERS, rules_by_role, starter_for, zipped
from cogpit.competition.site import STANDINGS_JSON
from cogpit.competition.submissions import MOST_MEBIBYTES, ORDERS
from cogpit.formatting import Precision
from cogpit.reports.publishing import FRONT
from cogpit.stats.standings import reopen
from cogpit.store import Entrant, Phase, Upload
from cogpit.web.pages import page
from cogpit.web.site import html, no_such_link
from cogpit_referee.mistakes import Mistake, describe

T = TypeVar("T")

# How many of an entrant's latest uploads its page lists, besides the one that counts.
LISTED = 30
STARTER, PACK = "starter.zip", "pack.zip"
_HELD_UP = (
    "delayed by a problem on the server. The organiser has been told, and the upload will be tried again"
)
_NO_MODEL = "It is waiting for the language model's service, which is failing or busy. That is not your fault"


class _Choice(BaseModel):
    """The upload that an entrant wants to count, or None for its latest good one."""

    upload: StrictInt | None


def download(content: bytes, name: str, content_type: str = "application/zip") -> web.Response:
    headers = {"Content-Disposition": f"attachment; filename={name}"}
    return web.Response(body=content, content_type=content_type, headers=headers)


class EntrantRoutes:
    def __init__(
        self,
        competition: Competition,
        board: Board,
        gradebook: Gradebook,
        pipeline: Pipeline,
        reader_loop: SecondLoop,
    ) -> None:
        """Sets up the routes. Stored matches are read on `reader_loop`, so that they delay no other request."""
        self.receiver = Receiver(competition, pipeline.wake)
        self._competition = competition
        self._board = board
        self._gradebook = gradebook
        self._pipeline = pipeline
        self._reader_loop = reader_loop
        self._precision = Precision.of_scores(competition.design.game.name)
        # Reading stored matches is slow, so such requests are served one at a time, and each entrant can queue one.
        self._reading = asyncio.Lock()
        self._in_line: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._starters: dict[str, bytes] = {}
        if competition.takes_programs:
            self._starters[STARTER] = zipped(starter_for(competition.design).files)
        if competition.takes_prompts:
            self._starters[ORDERS] = STARTING_ORDERS.encode()
        self._facts = {
            "title": competition.design.title,
            "about": competition.design.serving.about,
            "terms": terms_for_entrants(competition),
            "rules": rules_by_role(competition.design),
            "starters": list(self._starters),
            "mebibytes": MOST_MEBIBYTES,
        }

    async def handle(self, entrant: Entrant, request: web.Request, rest: str) -> web.StreamResponse:
        if request.method == "PUT":  # curl puts the file's name after a link that ends in a slash
            return await self._take_upload(entrant, request, rest)
        if (request.method, rest) == ("POST", "counts"):
            return await self._take_choice(entrant, request)
        if request.method not in ("GET", "HEAD"):
            raise web.HTTPMethodNotAllowed(
                request.method, ["GET", "PUT"], text="Upload with PUT, as in: curl -T entry.zip LINK\n"
            )
        match rest.split("/"):
            case [""]:
                return html(page("competition/uploads", self._competition.design.game.name, self._facts))
            case ["status.json"]:
                return web.json_response(self._status_of(entrant))
            case [name] if name in self._starters:
                content_type = "text/plain" if name == ORDERS else "application/zip"
                return download(self._starters[name], name, content_type)
            case [name] if name == PACK and (pack := self._pack_of(entrant)):
                return download(await self._read(entrant, lambda: _zipped_folder(pack)), PACK)
            case ["practice", number, *route] if league := self._practices_of(entrant).get(number):
                if not (route or request.path.endswith("/")):
                    raise web.HTTPFound(f"./{number}/")
                return await self._read(entrant, lambda: _practice_page(league, request, "/".join(route)))
        raise no_such_link()

    async def _take_upload(self, entrant: Entrant, request: web.Request, file_name: str) -> web.Response:
        try:
            upload = await self.receiver.receive(entrant, request, file_name)
        except Refused as refusal:
            headers = {"Retry-After": str(refusal.retry_seconds)} if refusal.retry_seconds else {}
            problem = f"The upload is refused: {refusal}."
            return web.json_response({"problem": problem}, status=refusal.status, headers=headers)
        except OSError as error:
            why = error.strerror or "its connection was lost"
            problem = f"The upload could not be saved: {why}. Send it again."
            return web.json_response({"problem": problem}, status=HTTPStatus.SERVICE_UNAVAILABLE)
        answer = {"upload": upload.number, "state": upload.state, "reason": upload.reason}
        status = HTTPStatus.ACCEPTED if upload.main else HTTPStatus.BAD_REQUEST
        return web.json_response(answer, status=status)

    async def _take_choice(self, entrant: Entrant, request: web.Request) -> web.Response:
        try:
            self._competition.choose(entrant, _Choice.model_validate_json(await request.read()).upload)
        except (ValidationError, Mistake) as error:
            why = describe(error) if isinstance(error, ValidationError) else error
            return web.json_response(
                {"problem": f"That choice is refused: {why}."}, status=HTTPStatus.BAD_REQUEST
            )
        await self._board.refresh()
        return web.json_response({"problem": ""})

    async def _read(self, entrant: Entrant, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        async with self._in_line[entrant.key], self._reading:
            return await self._reader_loop.run(work())

    def _practices_of(self, entrant: Entrant) -> dict[str, Path]:
        """Returns the folders of the entrant's practice matches that are still kept, by upload number."""
        uploads = self._competition.uploads_of(entrant)
        kept = (upload for upload in uploads if upload.has_practised and not upload.is_cleared)
        return {
            str(upload.number): self._competition.folder_of(entrant, upload) / PRACTICE for upload in kept
        }

    def _pack_of(self, entrant: Entrant) -> Path | None:
        pack = self._competition.folder / PACKS / folder_name(entrant.name)
        has_played = self._gradebook.outcome_of(entrant).status in ("ranked", "unranked")
        return (
            pack
            if has_played and self._competition.phase is Phase.PUBLISHED and (pack / README).exists()
            else None
        )

    def summary_of(self, entrant: Entrant) -> dict[str, Any]:
        competition = self._competition
        uploads, current = competition.uploads_of(entrant), competition.current_upload(entrant)
        dollars, recent = competition.dollars_left(entrant), uploads_of_the_last_day(competition, entrant)
        outcome = self._gradebook.outcome_of(entrant)
        score_as_text = self._precision.mean if self._board.final else shown
        return {
            "name": entrant.name,
            "state": uploads[-1].state if uploads else "none",
            "reason": uploads[-1].reason if uploads else "",
            "counts": current and current.number,
            "chosen": current is not None and current.number == entrant.chosen,
            "rank": outcome.rank,
            "out_of": self._board.ranked,
            "score": None if outcome.mean is None else score_as_text(outcome.mean),
            "status": outcome.status,
            "why": outcome.reason,
            "withdrawn": entrant.is_withdrawn,
            "uploads_left": max(0, competition.design.serving.uploads_per_day - len(recent)),
            "dollars_left": None if dollars is None else round(dollars, 2),
        }

    def _status_of(self, entrant: Entrant) -> dict[str, Any]:
        competition, pack = self._competition, self._pack_of(entrant)
        uploads, current = competition.uploads_of(entrant), competition.current_upload(entrant)
        listed = [upload for upload in uploads[:-LISTED] if upload is current] + uploads[-LISTED:]
        return self.summary_of(entrant) | {
            "notice": notice_of(competition),
            "uploads": [self._upload_as_shown(entrant, upload) for upload in reversed(listed)],
            "final": pack and (pack / README).read_text(encoding="utf-8"),
        }

    def _upload_as_shown(self, entrant: Entrant, upload: Upload) -> dict[str, Any]:
        why = (
            "because the organiser has withdrawn you"
            if entrant.is_withdrawn
            else "and will be judged only if your later upload is rejected"
        )
        doing = f"on hold, {why}" if upload.is_waiting else ""
        if upload is self._competition.next_to_judge(entrant):
            doing, waiting_for = self._pipeline.doing.get(entrant.key, ("", ""))
            doing += f". {_NO_MODEL}" * bool(waiting_for)
            doing = _HELD_UP if entrant.key in self._pipeline.troubles.now else doing
        has_practice = upload.has_practised and not upload.is_cleared
        return {
            "number": upload.number,
            "received": upload.received.isoformat(),
            "file": upload.main,
            "state": upload.state,
            "doing": doing,
            "can_count": upload.can_count,
            "reason": upload.reason,
            "details": upload.details,
            "practice": f"practice/{upload.number}/" if has_practice else None,
            "practice_mean": self._precision.mean(upload.practice_mean) or None,
            "board_mean": upload.result and shown(fmean(upload.result.by_seed)),
        }


@lru_cache(32)
def _pages_of(league: Path) -> StoredPages:
    return StoredPages.of_league(reopen(league))


async def _practice_page(league: Path, request: web.Request, route: str) -> web.Response:
    return await _pages_of(league).handle(request, route, private=True)


async def _zipped_folder(folder: Path) -> bytes:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return zipped({PurePosixPath("pack", path.relative_to(folder)): path.read_bytes() for path in files})


async def serve_the_public(
    competition: Competition, board: Board, request: web.Request, path: str
) -> web.StreamResponse:
    if request.method not in ("GET", "HEAD"):
        raise no_such_link()
    if path == "news.json":
        return web.json_response(board.news())
    if competition.phase is Phase.PUBLISHED:
        file = competition.folder / SITE / (path or FRONT)
        if any(part.startswith(".") for part in path.split("/")) or not os.path.isfile(file):
            raise no_such_link()
        return web.FileResponse(file)
    if path == STANDINGS_JSON:
        return web.json_response(text=board.standings.as_json)
    if path in ("", FRONT):
        return html(board.page())
    raise no_such_link()
