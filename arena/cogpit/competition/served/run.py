"""Serves a competition, from its first invitation to its published final, and on until it is stopped."""

import asyncio
import contextlib
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cogpit.blocking import SecondLoop
from cogpit.competition.admission import admit
from cogpit.competition.publishing import folder_name, publish
from cogpit.competition.served.board import Board
from cogpit.competition.served.competition import BOARD, ENTRY, FINAL, FINALISTS, PACKS, SITE, Competition
from cogpit.competition.served.gradebook import RESULTS, Gradebook
from cogpit.competition.served.organiser import INVITATIONS, OrganiserRoutes
from cogpit.competition.served.pipeline import Pipeline
from cogpit.competition.served.receiving import Receiver
from cogpit.competition.served.roster import read_roster_file
from cogpit.competition.served.routes import EntrantRoutes, serve_the_public
from cogpit.competition.served.terms import for_the_final, read_served_league
from cogpit.competition.site import Final
from cogpit.competition.submissions import places_in
from cogpit.formatting import counted
from cogpit.league.run import play_league
from cogpit.limits import DEFAULT_SERVE_ADDRESS, allow_open_files
from cogpit.listener import NOBODY, Listener, Progress
from cogpit.runs.folder import Kind, open_folder
from cogpit.runs.run import RunOptions
from cogpit.runs.verifying import check_matches, game_code_digest
from cogpit.store import Phase, Store
from cogpit.web.site import Site
from cogpit_referee.mistakes import Mistake

COMPETITIONS = Path("competitions")
# Behind a proxy, all the entrants come from one address.
CONNECTIONS_OF_A_PROXY, CONNECTIONS_OF_A_HOST = 4096, 256
POLL_SECONDS = 0.2


class ServeOptions(NamedTuple):
    invite: Path | None = None
    listen: str | None = None
    url: str | None = None
    out: Path | None = None
    workers: int | None = None
    scheduler: str | None = None


class Opening(NamedTuple):
    """The links and facts that the organiser is shown once the server is listening."""

    organiser: str
    board: str
    invitations: Path
    commitment: str


class _FinalsListener(Listener):
    """Passes everything on, and keeps the final's progress for the organiser's page."""

    def __init__(self, listener: Listener, board: Board) -> None:
        self._listener = listener
        self._board = board

    def note(self, message: str) -> None:
        self._listener.note(message)

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        self._listener.warn(message, excerpt)

    def progress(self, progress: Progress) -> None:
        self._board.progress = progress
        self._listener.progress(progress)


async def serve(
    file: Path, options: ServeOptions, listener: Listener, opened: Callable[[Opening], None]
) -> None:
    """Serves a competition until cancelled: it judges uploads, and after the deadline plays and publishes the final."""
    final_options = RunOptions(
        listener=listener, workers=options.workers, scheduler=options.scheduler, replace=True
    )
    design = read_served_league(file, listener)
    invitees = read_roster_file(options.invite) if options.invite else []
    per_host = CONNECTIONS_OF_A_PROXY if options.url else CONNECTIONS_OF_A_HOST
    site = Site(options.listen or DEFAULT_SERVE_ADDRESS, url=options.url or "", per_host=per_host)
    allow_open_files()
    async with contextlib.AsyncExitStack() as stack:
        competition = stack.enter_context(Competition.claim(options.out or COMPETITIONS / file.stem, design))
        await _require_the_same_game(competition)
        for problem in [*competition.invite(invitees), *competition.on_damaged_uploads()]:
            listener.warn(problem)
        _announce_terms(competition, listener)
        worker_loop, reader_loop = [await stack.enter_async_context(SecondLoop()) for _ in range(2)]
        board = Board(competition)
        pipeline = Pipeline(competition, board, worker_loop, options.workers, listener)
        stack.push_async_callback(pipeline.aclose)
        gradebook = Gradebook(competition, board)
        entrants = EntrantRoutes(competition, board, gradebook, pipeline, reader_loop)
        await stack.enter_async_context(site)
        site.add_public(partial(serve_the_public, competition, board))
        organiser = OrganiserRoutes(competition, board, gradebook, pipeline, entrants, site)
        commitment = competition.record.final.commitment
        opened(Opening(organiser.link, f"{site.origin}/", competition.folder / INVITATIONS, commitment))
        if competition.record.phase is Phase.OPEN:
            pipeline.start()
            while not _is_time_for_the_final(competition, entrants.receiver):
                await asyncio.sleep(POLL_SECONDS)
                gradebook.save()
            competition.enter(Phase.FINAL)
            await pipeline.aclose()
        final_options = replace(final_options, listener=_FinalsListener(listener, board))
        while competition.record.phase is Phase.FINAL:
            async with pipeline.troubles.backing_off("", "the final"):
                listener.note("playing the final")
                competition.set_aside_lost_uploads()
                await worker_loop.run(play_and_publish(competition, final_options))
                await board.read_the_final()
                competition.enter(Phase.PUBLISHED)
        gradebook.save()
        listener.note(
            f"the final is published. Every invitee's result is in {competition.folder / RESULTS}. "
            f"You can copy the site in {competition.folder / SITE} to any web host. "
            f"To browse its matches: cogpit view {competition.folder / FINAL}"
        )
        await asyncio.Event().wait()


def _is_time_for_the_final(competition: Competition, receiver: Receiver) -> bool:
    if competition.phase is not Phase.CLOSED or receiver.unrecorded:
        return False
    is_judging = any(map(competition.next_to_judge, competition.entrants))
    return any(competition.contenders()) and not is_judging


async def _require_the_same_game(competition: Competition) -> None:
    """Raises a Mistake if the game's code has changed so that the leaderboard's stored matches now play differently.

    It checks only until the final begins. If they play the same, it notes the new code's hash in the record.
    """
    record, design = competition.record, competition.design
    if record.phase is Phase.OPEN and record.game_code != game_code_digest(design.game):
        for entrant, upload in competition.contenders():
            with Store.claim(competition.folder_of(entrant, upload) / BOARD) as store:
                if (await check_matches(store, design.sample_game(), NOBODY)).rules_have_changed:
                    raise Mistake(
                        f"cannot resume the competition in {competition.folder}: the game has changed, and the "
                        "leaderboard's stored matches now play differently. Undo that change, or give a new --out"
                    )
        record.game_code = game_code_digest(design.game)


def _announce_terms(competition: Competition, listener: Listener) -> None:
    design = competition.design
    assert design.submissions
    if competition.record.phase is not Phase.OPEN:
        return
    others = _entries_in_the_folder(competition)
    if others:
        listener.warn(
            f"{design.submissions} has {counted(len(others), 'entry', 'entries')}, such as {min(others)}. "
            "They will play in the final too, unless you move them away"
        )
    if left_out := places_in(design.submissions, NOBODY).keys() - others.keys():
        listener.warn(
            f"these entries in {design.submissions} will not play, since an invitee plays only what was uploaded "
            f"to their link: {', '.join(map(repr, sorted(left_out)))}"
        )
    if not design.serving.deadline:
        listener.warn(
            "the league file has no deadline, so there will be no final. "
            "You can add a deadline at any time, and then restart the server"
        )
    elif competition.phase is Phase.CLOSED:
        listener.warn(
            f"the deadline, {design.serving.deadline}, has passed, so uploads are closed and the final begins. "
            "If the deadline is wrong, stop the server before the final is published, and fix the league file"
        )
    else:
        listener.note(f"the deadline is {design.serving.deadline}")
    if not competition.takes_programs:
        listener.note("Docker is not available, so only prompts can be uploaded")
    elif not design.reuse_players:
        listener.note("programs would be judged much faster with reuse_players = true in the league file")


async def play_and_publish(competition: Competition, options: RunOptions) -> None:
    """Plays the final, resuming it if it was begun, and publishes it. Raises Stopped if it cannot be finished."""
    folder, sealed, listener = competition.folder, competition.record.final, options.listener
    design = for_the_final(competition.design, sealed.seed)
    with open_folder(folder / FINAL, Kind.LEAGUE) as store:
        passed = [upload.image for _, upload in competition.contenders() if upload.image]
        store.state.round = this_round = store.state.round or sealed.model_copy(update={"passed": passed})
        design = await admit(design, _collect_entries(competition), this_round, listener)
        store.save()
    held = await play_league(folder / FINAL, design, options)
    if held.stopped:
        raise held.stopped
    await publish(
        folder / FINAL,
        folder / SITE,
        folder / PACKS,
        listener,
        all_replays=False,
        final=Final(design.serving.about),
    )


def _entries_in_the_folder(competition: Competition) -> dict[str, list[Path]]:
    """Returns the entries that the organiser has put in the folder of submissions, but none with an invitee's name."""
    submissions, everyone = competition.design.submissions, competition.record.entrants
    assert submissions
    submissions.mkdir(parents=True, exist_ok=True)
    names = {name for each in everyone for name in (each.name, each.key, each.invited_as)}
    taken = {form.casefold() for name in names for form in (name, folder_name(name))}
    return {
        name: paths for name, paths in places_in(submissions, NOBODY).items() if name.casefold() not in taken
    }


def _collect_entries(competition: Competition) -> dict[str, list[Path]]:
    """Returns the paths of all the final's entries by name. The organiser gets a copy of each upload among them."""
    uploads = {
        entrant.name: competition.folder_of(entrant, upload) / ENTRY
        for entrant, upload in competition.contenders()
    }
    shutil.rmtree(copies := competition.folder / FINALISTS, ignore_errors=True)
    copies.mkdir()
    for name, entry in uploads.items():
        shutil.copyfile(entry, copies / f"{folder_name(name)}.zip")
    return _entries_in_the_folder(competition) | {name: [entry] for name, entry in uploads.items()}
