"""`cogpit view`."""

import asyncio
import contextlib
import sys
import webbrowser
from collections.abc import Mapping
from pathlib import Path

import uvloop
from aiohttp import web

from cogpit.league.reports import league_page
from cogpit.league.standings import tabulate
from cogpit.league.statistics import require_extra
from cogpit.league.store import DATABASE, Store, match_folder
from cogpit.terminal import tell
from cogpit.viewer.pages import page
from cogpit.viewer.site import Site, html
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replays import Replay, read_replay


def view(folder: Path, listen: str | None) -> None:
    front, matches = _league(folder) if (folder / DATABASE).exists() else (_match(folder), {})
    uvloop.run(_serve(listen, front, matches))


def _league(folder: Path) -> tuple[str, dict[str, Path]]:
    """Its page, and the folder of each match that the page links to."""
    require_extra()
    with contextlib.closing(Store(folder)) as store:
        table = tabulate(store.schedule(), store)
    matches = (score.match for each in table.standings for score in each.scores)
    return league_page(table), {match: match_folder(folder, match) for match in matches}


def _match(folder: Path) -> str:
    replay = read_replay(folder)
    if replay.results is None:
        tell(f"warning: {replay.describe_cut()}")
    return _replay_page(replay)


def _replay_page(replay: Replay) -> str:
    return page(
        "viewer", [replay.header, *replay.turns, *([{"results": replay.results}] if replay.results else [])]
    )


async def _serve(listen: str | None, front: str, matches: Mapping[str, Path]) -> None:
    async def handle(request: web.Request, rest: str) -> web.Response:
        if not rest:
            return html(front)
        if (folder := matches.get(rest)) is None:
            raise web.HTTPNotFound
        try:
            replay = read_replay(folder)
        except Mistake as mistake:
            raise web.HTTPNotFound(text=str(mistake)) from None
        return html(_replay_page(replay))

    async with Site(listen) as site:
        link = site.add(handle)
        print(link, flush=True)
        tell("Open that link. Ctrl-C stops serving it.")
        if sys.stdout.isatty():
            webbrowser.open(link)
        await asyncio.Event().wait()
