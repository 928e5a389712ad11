"""Serves a competition, from its first invitation to its published final, and on until it is stopped."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cogpit.blocking import SecondLoop
from cogpit.competition.served.board import Board
from cogpit.competition.served.competition import BOARD, FINAL, SITE, Competition
from cogpit.competition.served.entrant_routes import EntrantRoutes
from cogpit.competition.served.final import play_and_publish
from cogpit.competition.served.pipeline import Pipeline
from cogpit.competition.served.receiving import Receiver
from cogpit.competition.served.routes import INVITATIONS, Routes
from cogpit.competition.served.terms import read_served_league
from cogpit.competition.submissions import places_in
from cogpit.engine import have_rules_changed
from cogpit.formatting import counted
from cogpit.league.options import LeagueOptions
from cogpit.limits import DEFAULT_SERVE_ADDRESS
from cogpit.listener import NOBODY, Listener
from cogpit.machine import allow_open_files
from cogpit.matches.behaviour import code_of
from cogpit.store import Phase, Store
from cogpit.viewer.site import Site
from cogpit_referee.mistakes import Mistake, read_input

COMPETITIONS = Path("competitions")
# Behind a proxy, all the entrants come from one address.
CONNECTIONS_OF_A_PROXY, CONNECTIONS_OF_A_HOST = 4096, 256
LOOK_SECONDS = 0.2


class ServeOptions(NamedTuple):
    invite: Path | None = None
    listen: str | None = None
    url: str | None = None
    out: Path | None = None
    workers: int | None = None
    scheduler: str | None = None


class Opening(NamedTuple):
    """What the organiser needs to know once it listens."""

    organiser: str
    board: str
    invitations: Path
    commitment: str


async def serve(
    file: Path, options: ServeOptions, listener: Listener, opened: Callable[[Opening], None]
) -> None:
    """Until it is cancelled. This loop only answers requests and keeps the records, so that it always answers soon."""
    of_the_final = LeagueOptions(workers=options.workers, scheduler=options.scheduler)
    of_the_final.check()
    entries = read_served_league(file, listener)
    names = read_input(options.invite, "list of names").splitlines() if options.invite else []
    per_host = CONNECTIONS_OF_A_PROXY if options.url else CONNECTIONS_OF_A_HOST
    site = Site(options.listen or DEFAULT_SERVE_ADDRESS, url=options.url or "", per_host=per_host)
    allow_open_files()
    async with contextlib.AsyncExitStack() as stack:
        competition = stack.enter_context(Competition.claim(options.out or COMPETITIONS / file.stem, entries))
        await _require_the_same_game(competition)
        for problem in competition.invite(names):
            listener.warn(problem)
        _tell_of_the_terms(competition, listener)
        backstage, reading_room = [await stack.enter_async_context(SecondLoop()) for _ in range(2)]
        board = Board(competition)
        pipeline = Pipeline(competition, board, backstage, options.workers, listener)
        stack.push_async_callback(pipeline.aclose)
        entrants = EntrantRoutes(competition, board, pipeline, reading_room)
        routes = Routes(competition, board, pipeline, entrants, await stack.enter_async_context(site))
        commitment = competition.record.final.commitment
        opened(
            Opening(routes.organiser_link, f"{site.origin}/", competition.folder / INVITATIONS, commitment)
        )
        if competition.record.phase is Phase.OPEN:
            pipeline.start()
            while not _is_time_for_the_final(competition, entrants.receiver):
                await asyncio.sleep(LOOK_SECONDS)
            competition.enter(Phase.FINAL)
            await pipeline.aclose()
        while competition.record.phase is Phase.FINAL:
            async with pipeline.troubles.waited_out("", "the final"):
                listener.note("playing the final")
                await backstage.run(play_and_publish(competition, of_the_final, listener))
                competition.enter(Phase.PUBLISHED)
        listener.note(
            f"the final is published. {competition.folder / SITE} can go on any web host. "
            f"To browse its matches: cogpit view {competition.folder / FINAL}"
        )
        await asyncio.Event().wait()


def _is_time_for_the_final(competition: Competition, receiver: Receiver) -> bool:
    if competition.phase is not Phase.CLOSED or receiver.unrecorded:
        return False
    return any(competition.contenders()) and not any(
        map(competition.next_to_judge, competition.record.entrants)
    )


async def _require_the_same_game(competition: Competition) -> None:
    """The board must not pool results from before and after a change to the rules."""
    record, entries = competition.record, competition.entries
    if record.phase is Phase.OPEN and record.game_code != code_of(entries.game):
        for entrant, upload in competition.contenders():
            with Store.claim(competition.folder_of(entrant, upload) / BOARD) as store:
                if await have_rules_changed(store, entries.sample_game(), NOBODY):
                    raise Mistake(
                        f"cannot go on with the competition in {competition.folder}: the game has changed, since the "
                        "board's matches now play otherwise. Undo that, or give a new --out"
                    )
        record.game_code = code_of(entries.game)


def _tell_of_the_terms(competition: Competition, listener: Listener) -> None:
    entries = competition.entries
    assert entries.submissions
    entries.submissions.mkdir(parents=True, exist_ok=True)
    if competition.record.phase is not Phase.OPEN:
        return
    if others := list(places_in(entries.submissions, NOBODY)):
        listener.warn(
            f"{entries.submissions} already has {counted(len(others), 'entry', 'entries')}, such as {others[0]}. "
            "Those will play in the final too, unless an upload of that name takes their place"
        )
    if not entries.serving.deadline:
        listener.warn(
            "the file has no deadline, so there will be no final. Add one at any time, and start this again"
        )
    elif competition.phase is Phase.CLOSED:
        listener.warn(
            f"the deadline, {entries.serving.deadline}, has passed, so no upload is taken and the final begins. "
            "If that is a mistake, stop this before the final is published, and mend it"
        )
    else:
        listener.note(f"the deadline is {entries.serving.deadline}")
    if not competition.takes_programs:
        listener.note("Docker is not available, so only prompts are taken")
    elif not entries.reuse_players:
        listener.note("with reuse_players = true in the file, programs would have their verdicts far sooner")
