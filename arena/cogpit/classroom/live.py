"""Plays a single match that is watched live in a browser, or that has people in its seats."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from aiohttp import web

from cogpit.classroom.debrief import DEBRIEF_PAGE, Debrief
from cogpit.classroom.outcome import StoredRound, StoredTeam
from cogpit.match.plan import MatchPlan, PlayOptions
from cogpit.match.run import run_match
from cogpit.players.kinds import kind_of
from cogpit.reports.lessons import played
from cogpit.web.pages import page
from cogpit.web.person import Countdown, PersonSeat
from cogpit.web.site import Broadcast, LongPoll, Site, html
from cogpit_referee.replay.formats import Results
from cogpit_referee.replay.reading import read_replay

# How long people's pages are served after the end, in a run that a script may be waiting for.
DEBRIEF_SECONDS = 15


class _SeatLink:
    """Serves one person's secret link: only their own seat's view during the match, and their debrief after it."""

    def __init__(self, plan: MatchPlan, slot: int, countdown: Countdown) -> None:
        self.poll = LongPoll()
        self.seat = PersonSeat(plan.occupants[slot], plan.game, slot, countdown, self.poll.publish)
        self._debrief: dict[str, Any] | None = None
        self.has_page = False
        self._game = plan.game.name

    def show_debrief(self, debrief: Debrief) -> None:
        self._debrief = debrief.for_person(lambda person: person["where"][1] == self.seat.slot)
        self.poll.publish()

    async def handle(self, request: web.Request, rest: str) -> web.Response:
        if request.method == "POST":
            return await self.seat.receive(request, rest)
        if rest == "debrief":
            return web.json_response(self._debrief)
        if rest != "state":
            self.has_page = True
            return html(page("classroom/seat", self._game))
        self.seat.mark_present()
        await self.poll.wait(request)
        own = {"name": self.seat.occupant.name, "debrief": bool(self._debrief), "version": self.poll.version}
        return web.json_response(self.seat.state() | own)


async def run_live(plan: MatchPlan, options: PlayOptions, report: Callable[[Results], None]) -> Results:
    game, note = plan.game, plan.listener.note
    countdown = Countdown(game)
    links = [_SeatLink(plan, slot, countdown) for slot in game.slots if kind_of(plan.occupants[slot]).person]
    is_shown = options.watch or options.offers_watching
    broadcasts = [Broadcast(game.name, plan.listener, waits=options.watch)] if is_shown else []
    async with Site(options.listen, link_host=options.link_host) as site:
        for link in links:
            slot, name = link.seat.slot, link.seat.occupant.name or link.seat.label
            note(f"seat {slot} ({name}, {game.roles[slot]}): {site.add(link.handle)}")
        if links:
            note("give each person their own link. The match starts when everyone has opened theirs")
        for broadcast in broadcasts:
            note(
                f"watch (this link shows hidden information, so give it to no player): {site.add(broadcast.handle)}"
            )
        seats = {link.seat.slot: link.seat for link in links}
        spectators = [*plan.spectators, *broadcasts, countdown, *seats.values()]
        results = await run_match(replace(plan, seats=seats, spectators=spectators))
        in_browsers = [link for link in links if link.has_page]
        lingering = [link.poll.linger() for link in links] + [watch.poll.linger() for watch in broadcasts]
        await asyncio.gather(*lingering, _give_debriefs(plan, in_browsers))
        report(results)
        if in_browsers:
            until = "until Ctrl-C" if options.stay else f"for {DEBRIEF_SECONDS} seconds"
            note(f"the debrief is in {plan.out / DEBRIEF_PAGE}. Each person's link also shows it {until}")
            await (asyncio.Event().wait() if options.stay else asyncio.sleep(DEBRIEF_SECONDS))
        return results


async def _give_debriefs(plan: MatchPlan, links: Sequence[_SeatLink]) -> None:
    if not links:
        return
    replay = read_replay(plan.out)
    team = StoredTeam(0, "Your team", replay, played(replay))
    if debrief := await asyncio.to_thread(Debrief.of, [StoredRound(1, [team])]):
        debrief.save(plan.out)
        for link in links:
            link.show_debrief(debrief)
