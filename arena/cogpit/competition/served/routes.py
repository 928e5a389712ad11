"""The competition's site: what the public sees, the organiser's page, and who has which link."""

import os
from functools import partial
from typing import Any, Literal

from aiohttp import web
from pydantic import BaseModel, ValidationError

from cogpit.competition.served.board import Board
from cogpit.competition.served.competition import SITE, Competition
from cogpit.competition.served.entrant_routes import EntrantRoutes, download
from cogpit.competition.served.notices import notice_of
from cogpit.competition.served.pipeline import Pipeline
from cogpit.competition.site import STANDINGS_JSON
from cogpit.reports.output_folder import FRONT
from cogpit.reports.standings import write_csv
from cogpit.store import Entrant, Phase
from cogpit.viewer.pages import page
from cogpit.viewer.site import Site, html, new_token, no_such_link
from cogpit_referee.mistakes import Mistake, describe

INVITATIONS = "invitations.csv"


class _Order(BaseModel):
    """What the organiser's page sends."""

    action: Literal["invite", "renew", "revoke", "withdraw", "restore", "give_up"]
    # An entrant's name. To invite, any number of them, each on a line.
    name: str


class Routes:
    def __init__(
        self, competition: Competition, board: Board, pipeline: Pipeline, entrants: EntrantRoutes, site: Site
    ) -> None:
        self._competition = competition
        self._board = board
        self._pipeline = pipeline
        self._entrants = entrants
        self._site = site
        self.organiser_link = site.add(self._organiser, competition.record.organiser_token)
        site.add_public(self._public)
        self._open_the_links()

    def _open_the_links(self) -> None:
        invited = [each for each in self._competition.record.entrants if each.token]
        for entrant in invited:
            self._site.add(partial(self._entrants.handle, entrant), entrant.token)
        records = [{"name": each.name, "link": self._link_of(each)} for each in invited]
        write_csv(self._competition.folder / INVITATIONS, records, columns=["name", "link"], secret=True)

    def _link_of(self, entrant: Entrant) -> str:
        return entrant.token and f"{self._site.origin}/{entrant.token}"

    async def _public(self, request: web.Request, path: str) -> web.StreamResponse:
        if request.method not in ("GET", "HEAD"):
            raise no_such_link()
        if path == "news.json":
            return web.json_response(self._board.news())
        if self._competition.phase is Phase.PUBLISHED:
            return self._published(path or FRONT)
        if path == STANDINGS_JSON:
            return web.json_response(text=self._board.standings.as_json)
        if path in ("", FRONT):
            return html(self._board.page())
        raise no_such_link()

    def _published(self, path: str) -> web.FileResponse:
        file = self._competition.folder / SITE / path
        if any(part.startswith(".") for part in path.split("/")) or not os.path.isfile(file):
            raise no_such_link()
        return web.FileResponse(file)

    async def _organiser(self, request: web.Request, rest: str) -> web.Response:
        competition = self._competition
        if request.method == "POST":
            try:
                return web.json_response(
                    {"problem": self._carry_out(_Order.model_validate_json(await request.read()))}
                )
            except ValidationError as error:
                return web.json_response({"problem": describe(error)}, status=400)
            except Mistake as mistake:
                return web.json_response({"problem": str(mistake)})
        if request.method not in ("GET", "HEAD"):
            raise web.HTTPMethodNotAllowed(
                request.method, ["GET", "POST"], text="This is the organiser's link, and no entrant's.\n"
            )
        if rest == "status.json":
            return web.json_response(self._overview())
        if rest == INVITATIONS:
            return download((competition.folder / INVITATIONS).read_bytes(), INVITATIONS, "text/csv")
        if rest:
            raise no_such_link()
        return html(
            page("competition/organiser", competition.entries.game.name, {"title": competition.entries.title})
        )

    def _overview(self) -> dict[str, Any]:
        competition, troubles = self._competition, self._pipeline.troubles.now
        return {
            "notice": notice_of(competition),
            "troubles": list(troubles.values()),
            "entrants": [
                self._entrants.summary_of(each)
                | {"link": self._link_of(each), "held_up": each.name in troubles}
                for each in competition.record.entrants
            ],
        }

    def _carry_out(self, order: _Order) -> str:
        """Gives what could not be done, or ""."""
        competition, problems = self._competition, []
        if order.action == "invite":
            problems = competition.invite(order.name.splitlines(), all_new=True)
        elif entrant := next((each for each in competition.record.entrants if each.name == order.name), None):
            self._change(entrant, order.action)
        else:
            raise Mistake(f"nobody is invited as {order.name!r}")
        competition.save()
        self._open_the_links()
        return "\n".join(problems)

    def _change(self, entrant: Entrant, action: str) -> None:
        competition = self._competition
        if action in ("renew", "revoke"):
            self._site.remove(entrant.token)
            entrant.token = new_token() if action == "renew" else ""
            return
        if competition.record.phase is not Phase.OPEN:
            raise Mistake("the final has begun, so its entrants cannot change")
        if action != "give_up":
            entrant.is_withdrawn = action == "withdraw"
        elif entrant.name in self._pipeline.troubles.now and (upload := competition.next_to_judge(entrant)):
            competition.reject(
                entrant, upload, "the server could not judge it, and the organiser has given up on it"
            )
        self._pipeline.troubles.forget(entrant.name)
        self._pipeline.wake(entrant)
