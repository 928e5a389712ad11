"""Serves a stored match, league or class, with explanations, and with transcripts for the organiser."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web

from cogpit.classroom.closing import replays_in
from cogpit.classroom.debrief import Debrief, debrief_of
from cogpit.classroom.record import team_folder, team_name, teams_in
from cogpit.coaching.analyst import Analyst, Findings
from cogpit.coaching.analysts import analyst_of
from cogpit.coaching.explain import explain_player, explain_seat
from cogpit.coaching.pairing import side_by_side
from cogpit.coaching.transcripts import transcript_of
from cogpit.listener import NOBODY, Listener
from cogpit.ratings.rated_league import reopen
from cogpit.ratings.rated_study import reopen_study
from cogpit.ratings.standings import Table
from cogpit.reports.league_page import league_page
from cogpit.reports.stored import open_match
from cogpit.store import is_league, is_study, match_folder
from cogpit.study.page import study_page
from cogpit.viewer.pages import lines_of, page, report_data
from cogpit.viewer.site import Site, html
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replays import Replay, read_replay

Query = Mapping[str, str]


async def browse(
    place: Path, listen: str | None, listener: Listener, opened: Callable[[str, str], None]
) -> None:
    """Until it is cancelled. `opened` is given the organiser's link, and one that reaches nothing in `private/`."""
    pages = _Pages(place, listener)
    if teams_in(place):
        pages.debrief = await debrief_of(replays_in(place))
    if pages.study:
        pages.front = (await study_page(pages.study, listener)).html(link="MATCH")
    async with Site(listen) as site:
        opened(site.add(partial(pages.handle, private=True)), site.add(partial(pages.handle, private=False)))
        await asyncio.Event().wait()


class _Pages:
    """What one folder holds. A lone match has the id "", so that it is the front page."""

    def __init__(self, place: Path, listener: Listener) -> None:
        self._place = place
        self._table: Table | None = None
        self.debrief: Debrief | None = None
        # By player's key. Over a league one takes many seconds, so each is worked out once.
        self._explanations: dict[str, asyncio.Task[Findings]] = {}
        self.study = reopen_study(place) if is_study(place) else None
        # A study's page.
        self.front = ""
        if self.study:
            self._matches = {match: match_folder(place, match) for match in self.study.rated_matches()}
        elif is_league(place):
            self._table = table = reopen(place).table
            played = {score.match for each in table.standings for score in each.all_scores}
            played |= {each.health.match_to_look_at for each in table.standings}
            self._matches = {match: match_folder(place, match) for match in played if match}
            for caveat in table.schedule.caveats:
                listener.warn(caveat)
        elif teams := teams_in(place):
            self._matches = {team_folder(place, team).name: team_folder(place, team) for team in teams}
        else:
            replay = open_match(place)
            self._matches = {"": replay.path}
            if replay.results is None:
                listener.warn(replay.describe_cut())

    async def handle(self, request: web.Request, rest: str, *, private: bool) -> web.Response:
        query = request.query
        try:
            match rest:
                case "" if self.front:
                    return html(self.front)
                case "" if self._table:
                    return html(league_page(self._table, served=True))
                case "" if self.debrief:
                    teams = map(team_name, teams_in(self._place))
                    return html(self.debrief.page(dict(zip(teams, self._matches, strict=False))))
                case "explanation":
                    return web.json_response(await self._explanation(query))
                case "transcript" if private:
                    return web.json_response(transcript_of(*self._seat(query)))
                case "pair":
                    return html(self._pair_page(query))
                case _:
                    replay = self._replay(rest)
                    served = {"served": {"match": rest, "transcripts": private}}
                    return html(page("viewer", replay.header["game"], [*lines_of(replay), served]))
        except Mistake as mistake:
            if rest == "explanation":  # the page can still be used, and says why it has none
                return web.json_response({"report": report_data([str(mistake)])})
            raise web.HTTPNotFound(text=str(mistake)) from None

    def _replay(self, match: str) -> Replay:
        if match not in self._matches:
            raise web.HTTPNotFound
        return read_replay(self._matches[match])

    def _seat(self, query: Query) -> tuple[Replay, int]:
        replay = self._replay(query.get("match", ""))
        slots = [str(slot) for slot in range(len(replay.header["seats"]))]
        if query.get("slot") not in slots:
            raise web.HTTPNotFound
        return replay, int(query["slot"])

    def _analyst(self, replay: Replay | None = None) -> Analyst[Any]:
        """That of the league, or else of that match."""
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
        standings = {each.row.key: each for each in self._table.standings} if self._table else {}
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
        return page(
            "pair", game, {**side_by_side(self._analyst(first), (first, second), slot), "sides": sides}
        )
