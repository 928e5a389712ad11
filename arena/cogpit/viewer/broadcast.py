"""`--watch`: the viewer, fed as the match is played."""

import asyncio
import contextlib
from collections.abc import Sequence

from aiohttp import web

from cogpit.listener import Listener
from cogpit.viewer.long_poll import LongPoll
from cogpit.viewer.pages import page
from cogpit.viewer.site import html
from cogpit_referee.formats import Header, Results, Turn
from cogpit_referee.match import Spectator
from cogpit_referee.records import encode
from cogpit_referee.seats.seat import Seat

# A scripted match is over in a moment, so it waits this long for the page to be opened.
DOORS_SECONDS = 30


class Broadcast(Spectator):
    """Keeps the replay's lines for the pages that follow it."""

    def __init__(self, game: str, listener: Listener) -> None:
        self._game = game
        self._listener = listener
        self.poll = LongPoll()
        self._lines: list[str] = []

    async def arrive(self) -> None:
        if not self.poll.opened.is_set():
            self._listener.note(
                f"the match starts when the watch link is opened, or in {DOORS_SECONDS} seconds"
            )
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.poll.opened.wait(), DOORS_SECONDS)

    def begin(self, header: Header, seats: Sequence[Seat]) -> None:
        self._add(header)

    def turn(self, turn: Turn) -> None:
        self._add(turn)

    def end(self, results: Results) -> None:
        self._add({"results": results})

    def _add(self, line: object) -> None:
        self._lines.append(encode(line))
        self.poll.publish()

    async def handle(self, request: web.Request, rest: str) -> web.Response:
        if rest != "lines":
            return html(page("viewer", self._game))
        known = await self.poll.wait(request)
        return web.json_response(text=f"[{','.join(self._lines[known:])}]")
