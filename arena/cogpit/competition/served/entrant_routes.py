"""All that is behind an entrant's link."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from statistics import fmean
from typing import Any, TypeVar

from aiohttp import web

from cogpit.blocking import SecondLoop
from cogpit.coaching.stored_pages import StoredPages
from cogpit.competition.packs import README, folder_name
from cogpit.competition.served.board import Board, shown
from cogpit.competition.served.competition import PACKS, PRACTICE, Competition
from cogpit.competition.served.notices import notice_of, terms_for_entrants
from cogpit.competition.served.pipeline import Pipeline
from cogpit.competition.served.receiving import Receiver, Refused, uploads_of_the_last_day
from cogpit.competition.served.starter import STARTING_ORDERS, rules_by_role, starter_for, zipped
from cogpit.competition.submissions import MOST_MEBIBYTES, ORDERS
from cogpit.formatting import figure
from cogpit.ratings.rated_league import reopen
from cogpit.store import Entrant, Phase, Upload
from cogpit.viewer.pages import page
from cogpit.viewer.site import html, no_such_link

T = TypeVar("T")

# So many of its latest uploads are listed, besides the one that counts.
LISTED = 30
STARTER, PACK = "starter.zip", "pack.zip"
_HELD_UP = (
    "held up by a problem of the server's, which the organiser has been told of. It will be tried again"
)


def download(content: bytes, name: str, content_type: str = "application/zip") -> web.Response:
    return web.Response(
        body=content,
        content_type=content_type,
        headers={"Content-Disposition": f"attachment; filename={name}"},
    )


class EntrantRoutes:
    def __init__(
        self, competition: Competition, board: Board, pipeline: Pipeline, reading_room: SecondLoop
    ) -> None:
        """Stored matches are read and explained on `reading_room`."""
        self.receiver = Receiver(competition, pipeline.wake)
        self._competition = competition
        self._board = board
        self._pipeline = pipeline
        self._reading_room = reading_room
        # Such a request takes a core for a while. They are served one at a time, and each entrant has one in line.
        self._reading = asyncio.Lock()
        self._in_line: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._starters = {
            **(
                {STARTER: zipped(starter_for(competition.entries).files)}
                if competition.takes_programs
                else {}
            ),
            **({ORDERS: STARTING_ORDERS.encode()} if competition.model else {}),
        }
        self._facts = {
            "title": competition.entries.title,
            "terms": terms_for_entrants(competition),
            "rules": rules_by_role(competition.entries),
            "starters": list(self._starters),
            "mebibytes": MOST_MEBIBYTES,
        }

    async def handle(self, entrant: Entrant, request: web.Request, rest: str) -> web.StreamResponse:
        if request.method == "PUT":  # curl puts the file's name after a link that ends in a slash
            return await self._take_upload(entrant, request, rest)
        if request.method not in ("GET", "HEAD"):
            raise web.HTTPMethodNotAllowed(
                request.method, ["GET", "PUT"], text="Upload with PUT, as in: curl -T entry.zip LINK\n"
            )
        match rest.split("/"):
            case [""]:
                return html(page("competition/uploads", self._competition.entries.game.name, self._facts))
            case ["status.json"]:
                return web.json_response(self._status_of(entrant))
            case [name] if name in self._starters:
                return download(
                    self._starters[name], name, "text/plain" if name == ORDERS else "application/zip"
                )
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
            return web.json_response(
                {"problem": f"The upload is refused: {refusal}."}, status=refusal.status, headers=headers
            )
        except OSError as error:
            problem = (
                f"The upload could not be kept: {error.strerror or 'its connection was lost'}. Send it again."
            )
            return web.json_response({"problem": problem}, status=HTTPStatus.SERVICE_UNAVAILABLE)
        answer = {"upload": upload.number, "state": upload.state, "reason": upload.reason}
        return web.json_response(
            answer, status=HTTPStatus.ACCEPTED if upload.main else HTTPStatus.BAD_REQUEST
        )

    async def _read(self, entrant: Entrant, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        async with self._in_line[entrant.name], self._reading:
            return await self._reading_room.run(work())

    def _practices_of(self, entrant: Entrant) -> dict[str, Path]:
        """By the number of its upload."""
        kept = (
            each
            for each in self._competition.uploads[entrant.name]
            if each.has_practised and not each.is_cleared
        )
        return {str(each.number): self._competition.folder_of(entrant, each) / PRACTICE for each in kept}

    def _pack_of(self, entrant: Entrant) -> Path | None:
        pack = self._competition.folder / PACKS / folder_name(entrant.name)
        return pack if self._competition.phase is Phase.PUBLISHED and (pack / README).exists() else None

    def summary_of(self, entrant: Entrant) -> dict[str, Any]:
        competition = self._competition
        uploads, counting = competition.uploads[entrant.name], competition.counting(entrant)
        dollars, recent = competition.dollars_left(entrant), uploads_of_the_last_day(competition, entrant)
        return {
            "name": entrant.name,
            "state": uploads[-1].state if uploads else "none",
            "reason": uploads[-1].reason if uploads else "",
            "counts": counting and counting.number,
            "rank": self._board.standings.ranks.get(entrant.name),
            "withdrawn": entrant.is_withdrawn,
            "uploads_left": max(0, competition.entries.serving.uploads_per_day - len(recent)),
            "dollars_left": None if dollars is None else round(dollars, 2),
        }

    def _status_of(self, entrant: Entrant) -> dict[str, Any]:
        competition, pack = self._competition, self._pack_of(entrant)
        uploads, counting = competition.uploads[entrant.name], competition.counting(entrant)
        listed = [each for each in uploads[:-LISTED] if each is counting] + uploads[-LISTED:]
        return self.summary_of(entrant) | {
            "notice": notice_of(competition),
            "uploads": [self._upload_as_shown(entrant, each) for each in reversed(listed)],
            "final": pack and (pack / README).read_text(encoding="utf-8"),
        }

    def _upload_as_shown(self, entrant: Entrant, upload: Upload) -> dict[str, Any]:
        why = "since you are withdrawn" if entrant.is_withdrawn else "in case a later upload is rejected"
        doing = f"set aside, {why}" if upload.is_waiting else ""
        if upload is self._competition.next_to_judge(entrant):
            is_held_up = entrant.name in self._pipeline.troubles.now
            doing = _HELD_UP if is_held_up else self._pipeline.doing.get(entrant.name, "")
        return {
            "number": upload.number,
            "received": upload.received.isoformat(),
            "file": upload.main,
            "state": upload.state,
            "doing": doing,
            "reason": upload.reason,
            "details": upload.details,
            "practice": f"practice/{upload.number}/"
            if upload.has_practised and not upload.is_cleared
            else None,
            "practice_mean": None if upload.practice_mean is None else figure(upload.practice_mean),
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
