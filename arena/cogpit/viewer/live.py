"""Plays a match that has a live page, or people in its seats."""

import asyncio
from dataclasses import replace

from cogpit.matches.plan import MatchPlan, PlayOptions
from cogpit.matches.run import run_match
from cogpit.matches.seat_kinds import kind_of
from cogpit.viewer.broadcast import Broadcast
from cogpit.viewer.person import PersonSeat
from cogpit.viewer.site import Site
from cogpit_referee.formats import Results


async def run_live(plan: MatchPlan, options: PlayOptions) -> Results:
    game, note = plan.game, plan.listener.note
    people = {
        slot: PersonSeat(occupant, game, slot)
        for slot, occupant in enumerate(plan.occupants)
        if kind_of(occupant).person
    }
    broadcasts = [Broadcast(game.name, plan.listener)] if options.watch else []
    async with Site(options.listen, link_host=options.link_host) as site:
        for slot, seat in people.items():
            note(
                f"seat {slot} ({seat.occupant.name or seat.label}, {game.roles[slot]}): {site.add(seat.handle)}"
            )
        if people:
            note("give each person their own link; the match starts when all are open")
        for broadcast in broadcasts:
            note(f"watch (it shows hidden state, so give it to no player): {site.add(broadcast.handle)}")
        results = await run_match(replace(plan, seats=people, spectators=[*plan.spectators, *broadcasts]))
        polls = [seat.poll for seat in people.values()] + [broadcast.poll for broadcast in broadcasts]
        await asyncio.gather(*(poll.linger() for poll in polls))
        return results
