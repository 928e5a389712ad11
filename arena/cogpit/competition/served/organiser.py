"""The organiser's link in a served competition: its page, its files, and the commands that the page sends."""

from functools import partial
from typing import Any, Literal

from aiohttp import web
from pydantic import BaseModel, ValidationError

from cogpit.competition.served.board import Board, notice_of
from cogpit.competition.served.competition import Competition
from cogpit.competition.served.gradebook import RESULTS, Gradebook, write_with_roster
from cogpit.competition.served.pipeline import Pipeline
from cogpit.competition.served.roster import read_roster
from cogpit.competition.served.routes import EntrantRoutes, download
from cogpit.store import Entrant, Phase
from cogpit.web.pages import page
from cogpit.web.site import Site, html, new_token, no_such_link
from cogpit_referee.mistakes import MAX_INPUT_BYTES, Mistake, describe

INVITATIONS = "invitations.csv"


class _Command(BaseModel):
    """A command that the organiser's page sends, such as to invite or to withdraw an entrant."""

    action: Literal["invite", "rename", "remove", "renew", "revoke", "withdraw", "restore", "give_up"]
    # An entrant's name. For "invite" it holds any number of names, one on each line.
    name: str
    new_name: str = ""


class OrganiserRoutes:
    def __init__(
        self,
        competition: Competition,
        board: Board,
        gradebook: Gradebook,
        pipeline: Pipeline,
        entrants: EntrantRoutes,
        site: Site,
    ) -> None:
        """Serves the organiser's link and every entrant's link on that site."""
        self._competition = competition
        self._board = board
        self._gradebook = gradebook
        self._pipeline = pipeline
        self._entrants = entrants
        self._site = site
        self.link = site.add(self._handle, competition.record.organiser_token)
        self._open_the_links()

    def _open_the_links(self) -> None:
        invited = [entrant for entrant in self._competition.entrants if entrant.token]
        for entrant in invited:
            self._site.add(partial(self._entrants.handle, entrant), entrant.token)
        links = [(entrant, {"link": self._link_of(entrant)}) for entrant in invited]
        write_with_roster(self._competition.folder / INVITATIONS, ["link"], links)
        self._gradebook.save()

    def _link_of(self, entrant: Entrant) -> str:
        return entrant.token and f"{self._site.origin}/{entrant.token}"

    async def _handle(self, request: web.Request, rest: str) -> web.Response:
        competition = self._competition
        if request.method == "POST":
            try:
                return web.json_response({"problem": "\n".join(await self._take_post(request, rest))})
            except ValidationError as error:
                return web.json_response({"problem": describe(error)}, status=400)
            except Mistake as mistake:
                return web.json_response({"problem": str(mistake)})
        if request.method not in ("GET", "HEAD"):
            raise web.HTTPMethodNotAllowed(
                request.method,
                ["GET", "POST"],
                text="This is the organiser's link. To upload, use an entrant's link.\n",
            )
        if rest == "status.json":
            return web.json_response(self._overview())
        if rest in (INVITATIONS, RESULTS):
            self._gradebook.save()
            return download((competition.folder / rest).read_bytes(), rest, "text/csv")
        if rest:
            raise no_such_link()
        design = competition.design
        return html(page("competition/organiser", design.game.name, {"title": design.title}))

    def _overview(self) -> dict[str, Any]:
        competition, board, pipeline = self._competition, self._board, self._pipeline
        obstacles = {activity.waiting_for for activity in list(pipeline.doing.values())} - {""}
        spent = sum(
            upload.dollars for each in competition.record.entrants for upload in competition.uploads_of(each)
        )
        return {
            "notice": notice_of(competition),
            "troubles": [
                *pipeline.troubles.now.values(),
                *(f"uploads are waiting for {obstacle}" for obstacle in sorted(obstacles)),
                *competition.on_damaged_uploads(),
            ],
            "final": str(board.progress) if board.progress and competition.phase is Phase.FINAL else None,
            "dollars": spent + (board.final.dollars if board.final else 0)
            if competition.takes_prompts
            else None,
            "entrants": list(map(self._row_of, competition.entrants)),
        }

    def _row_of(self, entrant: Entrant) -> dict[str, Any]:
        uploads, final = self._competition.uploads_of(entrant), self._board.final
        standing = final.of(entrant.name) if final and uploads else None
        activity = self._pipeline.doing.get(entrant.key)
        return self._entrants.summary_of(entrant) | {
            "link": self._link_of(entrant),
            "held_up": entrant.key in self._pipeline.troubles.now,
            "doing": activity.words if activity and not final else "",
            "uploads": len(uploads),
            "dollars": sum(upload.dollars for upload in uploads) + ((standing and standing.health.cost) or 0),
        }

    async def _take_post(self, request: web.Request, rest: str) -> list[str]:
        """Takes a roster or carries out a command. Returns a sentence on each name that was not invited as it was."""
        competition, problems = self._competition, []
        if rest == "roster":
            self._require_open()
            try:
                invitees = read_roster(await request.clone(client_max_size=MAX_INPUT_BYTES + 1).read())
            except (Mistake, web.HTTPRequestEntityTooLarge) as why:
                raise Mistake(
                    f"That file is refused: {why if isinstance(why, Mistake) else 'it is over 1 MiB'}."
                ) from None
            problems = competition.invite(invitees)
        elif (command := _Command.model_validate_json(await request.read())).action == "invite":
            self._require_open()
            invitees = read_roster(command.name.encode())
            problems = competition.invite(invitees, all_new=not any(invitee.columns for invitee in invitees))
        elif entrant := next((each for each in competition.entrants if each.name == command.name), None):
            self._change(entrant, command)
            competition.save()
            await self._board.refresh()
        else:
            raise Mistake(f"no entrant is named {command.name!r}")
        self._open_the_links()
        return problems

    def _require_open(self) -> None:
        if self._competition.record.phase is not Phase.OPEN:
            raise Mistake("the final has begun, so its entrants cannot change")

    def _change(self, entrant: Entrant, command: _Command) -> None:
        competition, action = self._competition, command.action
        if action not in ("renew", "revoke"):
            self._require_open()
        if action in ("renew", "revoke", "remove"):
            self._site.remove(entrant.token)
            entrant.token = new_token() if action == "renew" else ""
        match action:
            case "renew" | "revoke":
                return
            case "rename":
                competition.rename(entrant, command.new_name)
                return
            case "remove":
                entrant.is_removed = True
            case "withdraw" | "restore":
                entrant.is_withdrawn = action == "withdraw"
            case _ if entrant.key in self._pipeline.troubles.now and (
                upload := competition.next_to_judge(entrant)
            ):
                reason = "the server could not judge it, and the organiser has stopped further tries"
                competition.reject(entrant, upload, reason)
        self._pipeline.troubles.forget(entrant.key)
        self._pipeline.wake(entrant)
