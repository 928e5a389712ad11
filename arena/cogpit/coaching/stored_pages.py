"""Serves the pages of stored matches and their explanations, and transcripts to whoever may read `private/`."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from aiohttp import web

from cogpit.coaching.analyst import Analyst, Findings, side_by_side
from cogpit.coaching.explain import explain_player, explain_seat
from cogpit.coaching.losses import analyst_of
from cogpit.formatting import dollars
from cogpit.listener import NOBODY
from cogpit.players.journal import stored_occupants
from cogpit.reports.tables import AttemptFinder
from cogpit.stats.standings import RatedLeague, Table
from cogpit.store import Damaged, has_database, match_folder, read_stored_replay
from cogpit.web.league_page import league_page
from cogpit.web.pages import lines_of, marks_of, page, report_data
from cogpit.web.site import html
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.reading import Replay, read_replay
from cogpit_referee.replay.records import log_path
from cogpit_referee.replay.steps import moves_in

Query = Mapping[str, str]

_SHOWN = ("kind", "seconds", "hint", "prompt", "thought", "reply", "cause", "detail")


class StoredPages:
    """A web handler for the matches in one folder. A single match has the id "", which makes it the front page."""

    def __init__(
        self, place: Path, matches: Mapping[str, Path], *, front: str = "", table: Table | None = None
    ) -> None:
        """Takes the matches' paths by id. The front page is the HTML in `front`, or else the league's `table`."""
        self._place = place
        self._matches = matches
        self._front = front
        self._table = table
        # The explanation of each player, by key. One takes many seconds over a league, so each is computed once.
        self._explanations: dict[str, asyncio.Task[Findings]] = {}

    @classmethod
    def of_league(cls, league: RatedLeague) -> Self:
        standings = league.table.standings
        played = {score.match for standing in standings for score in standing.all_scores}
        played |= {standing.health.match_to_look_at for standing in standings}
        folders = {match: match_folder(league.folder, match) for match in played if match}
        return cls(league.folder, folders, table=league.table)

    async def handle(self, request: web.Request, rest: str, *, private: bool) -> web.Response:
        query = request.query
        try:
            match rest:
                case "" if self._front:
                    return html(self._front)
                case "" if self._table:
                    return html(league_page(self._table, served=True))
                case "explanation":
                    return web.json_response(await self._explanation(query))
                case "transcript" if private:
                    return web.json_response(transcript_of(*self._seat(query)))
                case "pair":
                    return html(self._pair_page(query))
                case _:
                    replay = self._replay(rest)
                    served = {"served": {"match": rest, "transcripts": private}}
                    return html(
                        page("viewer", replay.header["game"], [*lines_of(replay), *marks_of(replay), served])
                    )
        except Mistake as mistake:
            # The command that repairs a comparison may quote a player's prompt.
            why = "this match is damaged" if isinstance(mistake, Damaged) and not private else str(mistake)
            if rest == "explanation":  # the page can still be used, and says why it has none
                return web.json_response({"report": report_data([why])})
            raise web.HTTPNotFound(text=why) from None

    def _replay(self, match: str) -> Replay:
        if match not in self._matches:
            raise web.HTTPNotFound
        return (read_stored_replay if has_database(self._place) else read_replay)(self._matches[match])

    def _seat(self, query: Query) -> tuple[Replay, int]:
        replay = self._replay(query.get("match", ""))
        slots = [str(slot) for slot in range(len(replay.header["seats"]))]
        if query.get("slot") not in slots:
            raise web.HTTPNotFound
        return replay, int(query["slot"])

    def _analyst(self, replay: Replay | None = None) -> Analyst[Any]:
        """Returns the analyst for the league's game and settings, or for the replay's if there is no league."""
        if table := self._table:
            return analyst_of(table.schedule.game, table.settings, rank_by=table.schedule.rank_by)
        assert replay
        return analyst_of(replay.header["game"], replay.header["settings"])

    async def _explanation(self, query: Query) -> dict[str, Any]:
        if "player" in query:
            findings = await asyncio.shield(self._of_player(query["player"]))
        else:
            replay, slot = self._seat(query)
            findings = await asyncio.to_thread(explain_seat, self._analyst(replay), replay, slot)
        return {"report": report_data(findings.report)}

    def _of_player(self, key: str) -> asyncio.Task[Findings]:
        standings = {standing.row.key: standing for standing in self._table.standings} if self._table else {}
        if not (self._table and key in standings):
            raise web.HTTPNotFound
        if key not in self._explanations:
            analyst = self._analyst()
            work = explain_player(analyst, self._place, standings[key], NOBODY)
            self._explanations[key] = asyncio.create_task(work)
        return self._explanations[key]

    def _pair_page(self, query: Query) -> str:
        (first, slot), second = self._seat(query), self._replay(query.get("beside", ""))
        game = first.header["game"]
        sides = [
            {"match": query[key], "lines": lines_of(replay)}
            for key, replay in (("match", first), ("beside", second))
        ]
        compared = side_by_side(self._analyst(first), (first, second), slot)
        return page("pair", game, {**compared, "sides": sides})


def transcript_of(replay: Replay, slot: int) -> dict[str, Any]:
    """Returns a seat's prompt, its log, and each decision that fell back or has recorded attempts at a reply."""
    finder, decisions = AttemptFinder(replay), []
    for turn in replay.turns:
        for move, cause in moves_in(turn):
            if move["slot"] != slot:
                continue
            attempts = [
                {key: value for key, value in attempt.items() if key in _SHOWN}
                | {"cost": dollars(usage["cost_usd"], places=6) if usage and usage["requests"] else None}
                for attempt, usage in finder.attempts(turn["turn"], move, cause)
            ]
            if attempts or cause:
                decisions.append(
                    {"turn": turn["turn"], "kind": move["kind"], "fallback": cause, "attempts": attempts}
                )
    occupant = stored_occupants(replay.path.parent).get(slot)
    log = log_path(replay.path.parent, slot)
    return {
        "orders": occupant.standing_orders if occupant else "",
        "log": log.read_text(encoding="utf-8", errors="replace") if log.exists() else "",
        "decisions": decisions,
    }
