"""Serves a stored match, or a league's page with the matches that it links to."""

import asyncio
from collections.abc import Callable, Mapping
from pathlib import Path

from aiohttp import web

from cogpit.viewer.pages import replay_page
from cogpit.viewer.site import Site, html
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replays import read_replay


async def browse(
    front: str, matches: Mapping[str, Path], listen: str | None, opened: Callable[[str], None]
) -> None:
    """Until it is cancelled. `opened` is given the link to the front page."""

    async def handle(request: web.Request, rest: str) -> web.Response:
        if not rest:
            return html(front)
        if (folder := matches.get(rest)) is None:
            raise web.HTTPNotFound
        try:
            return html(replay_page(read_replay(folder)))
        except Mistake as mistake:
            raise web.HTTPNotFound(text=str(mistake)) from None

    async with Site(listen) as site:
        opened(site.add(handle))
        await asyncio.Event().wait()
