"""The commands that serve pages until they are stopped: `cogpit serve`, `cogpit class` and `cogpit view`."""

import asyncio
import contextlib
import sys
import webbrowser
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path

from aiohttp import web

from cogpit.blocking import run_blocking
from cogpit.classroom.debrief import Debrief
from cogpit.classroom.run import ClassOptions, Invitation, serve_class
from cogpit.classroom.stored import rounds_to_view
from cogpit.cli.terminal import Terminal, listening, print_report, tell
from cogpit.coaching.history import History
from cogpit.coaching.stored_pages import StoredPages
from cogpit.competition.served import costs, run
from cogpit.competition.served.run import Opening, ServeOptions
from cogpit.limits import LOOPBACK
from cogpit.listener import Listener
from cogpit.runs.folder import Kind, kind_in, open_match
from cogpit.stats.standings import reopen
from cogpit.stats.study import reopen_study
from cogpit.store import has_database, match_folder
from cogpit.study.page import study_page
from cogpit.web.site import Site, html
from cogpit_referee.mistakes import Mistake


def serve(file: Path, options: ServeOptions) -> None:
    terminal = Terminal()
    with contextlib.closing(terminal.bar):
        run_blocking(run.serve(file, options, terminal, _announce_competition))


def forecast(file: Path, roster: Path | None) -> None:
    print_report(run_blocking(costs.forecast(file, roster, Terminal())))


def _announce_competition(opening: Opening) -> None:
    print(f"organiser (keep this secret): {opening.organiser}")
    print(f"board: {opening.board}", flush=True)
    tell(f"Send each entrant their own link from {opening.invitations}.")
    tell(
        f"The hash of the final's seed is {opening.commitment}. "
        "Announce it, so that entrants can later check that the seed was not changed."
    )
    tell("Ctrl-C stops serving. Run the same command again to resume, with the same links.")


def hold(game: str, teams: int, settings: Mapping[str, str], options: ClassOptions) -> None:
    announce = partial(_announce_class, has_out=options.out is not None)
    run_blocking(serve_class(game, teams, settings, options, Terminal(), announce))


def _announce_class(invitation: Invitation, *, has_out: bool) -> None:
    print(f"teacher (keep this secret): {invitation.teacher}")
    print(f"projector: {invitation.projector}")
    print(f"join: {invitation.join}", flush=True)
    tell(f"Students can also open {invitation.address} and type the code {invitation.code}.")
    with_out = "" if has_out else f" with --out {invitation.folder}"
    tell(f"Ctrl-C stops serving. Run the same command{with_out} to resume. The links stay the same.")


def view(folder: Path | None, listen: str | None) -> None:
    for_others = bool(listen) and not str(listen).startswith(LOOPBACK)
    if folder is not None:
        run_blocking(browse(folder, listen, partial(_announce_view, for_others=for_others)))
    elif for_others:
        raise Mistake(
            "the history shows your prompts, so it is served only on this machine; leave out --listen"
        )
    else:
        History().page()  # which raises if there is no history
        run_blocking(_serve(_history, listen, _announce_history))


async def _history(request: web.Request, rest: str, *, private: bool) -> web.Response:
    """Answers with the history as it is now, so that a reload shows the latest comparison."""
    if not private:
        raise web.HTTPNotFound
    return html(History().page())


def _announce_history(private: str, public: str) -> None:
    print(private, flush=True)
    tell("Keep that link private, because it shows your prompts. Ctrl-C stops serving it.")
    if sys.stdout.isatty():
        webbrowser.open(private)


def _announce_view(private: str, public: str, *, for_others: bool) -> None:
    """Prints one link on stdout (`public` if `for_others`), and one on stderr. In a terminal, it opens `private`."""
    print(public if for_others else private, flush=True)
    if for_others:
        tell(
            f"You can share that link. Keep this one private, because it also shows prompts and replies: {private}"
        )
    else:
        tell(
            f"Keep that link private, because it shows prompts and replies. You can share this one: {public}"
        )
    tell("Ctrl-C stops serving them.")
    if sys.stdout.isatty():
        webbrowser.open(private)


async def browse(place: Path, listen: str | None, opened: Callable[[str, str], None]) -> None:
    """Serves stored results as pages until cancelled. `opened` gets a private link, and one that hides transcripts."""
    with listening() as terminal:
        pages = await _pages_of(place, terminal)
    await _serve(pages.handle, listen, opened)


async def _serve(
    handle: Callable[..., Awaitable[web.Response]], listen: str | None, opened: Callable[[str, str], None]
) -> None:
    async with Site(listen) as site:
        opened(site.add(partial(handle, private=True)), site.add(partial(handle, private=False)))
        await asyncio.Event().wait()


async def _pages_of(place: Path, listener: Listener) -> StoredPages:
    if kind_in(place) == Kind.STUDY:
        study = reopen_study(place)
        matches = {match: match_folder(place, match) for match in study.rated_matches()}
        return StoredPages(place, matches, front=(await study_page(study, listener)).html(link="MATCH"))
    if has_database(place):
        held = reopen(place)
        for caveat in held.schedule.caveats:
            listener.warn(caveat)
        return StoredPages.of_league(held)
    if kind_in(place) == Kind.CLASS:
        return _pages_of_a_class(place, listener)
    replay = open_match(place)
    if replay.results is None:
        listener.warn(replay.describe_cut())
    return StoredPages(place, {"": replay.path})


def _pages_of_a_class(folder: Path, listener: Listener) -> StoredPages:
    def id_of(match: str) -> str:
        return match.replace("/", "-")

    debrief = Debrief.of(rounds_to_view(folder, listener))
    if debrief is None:
        raise Mistake(f"the class in {folder} has no finished turn to show")
    matches = {id_of(match): folder / match for match in debrief.matches(all_of_them=True)}
    return StoredPages(folder, matches, front=debrief.page(id_of))
