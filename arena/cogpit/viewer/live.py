"""Plays a match that has a live page, or people in its seats."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from cogpit.hosting import Fixture, host
from cogpit.terminal import tell
from cogpit.viewer.person import PersonSeat
from cogpit.viewer.site import Site
from cogpit.viewer.watching import Broadcast
from cogpit_referee.formats import Results
from cogpit_referee.game import Action, AskKind, Fields


async def host_live(fixture: Fixture, site: Site, *, watch: bool) -> Results:
    game = fixture.game

    def accept_for(slot: int) -> Callable[[AskKind, Fields], Action]:
        return lambda kind, fields: game.accept(kind, slot, fields)

    people = {
        slot: PersonSeat(occupant, accept_for(slot), game.prompt_text)
        for slot, occupant in enumerate(fixture.occupants)
        if occupant.kind == "human"
    }
    broadcasts = [Broadcast()] if watch else []
    async with site:
        for slot, seat in people.items():
            tell(
                f"seat {slot} ({seat.occupant.name or 'human'}, {game.roles[slot]}): {site.add(seat.handle)}"
            )
        if people:
            tell("give each person their own link; the match starts when all are open")
        for broadcast in broadcasts:
            tell(f"watch (it shows hidden state, so give it to no player): {site.add(broadcast.handle)}")
        results = await host(replace(fixture, seats=people, spectators=[*fixture.spectators, *broadcasts]))
        pages = [seat.news for seat in people.values()] + [broadcast.news for broadcast in broadcasts]
        await asyncio.gather(*(news.linger() for news in pages))
        return results
