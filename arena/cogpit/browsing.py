"""`cogpit view`: serves a stored match, league, study or class."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cogpit.classroom.debrief import Debrief
from cogpit.classroom.stored import is_class, rounds_to_view
from cogpit.coaching.stored_pages import StoredPages
from cogpit.listener import Listener
from cogpit.ratings.rated_league import reopen
from cogpit.ratings.rated_study import reopen_study
from cogpit.reports.stored import open_match
from cogpit.store import is_league, is_study, match_folder
from cogpit.study.page import study_page
from cogpit.viewer.site import Site
from cogpit_referee.mistakes import Mistake


async def browse(
    place: Path, listen: str | None, listener: Listener, opened: Callable[[str, str], None]
) -> None:
    """Until it is cancelled. `opened` is given the organiser's link, and one that reaches nothing in `private/`."""
    pages = await _pages_of(place, listener)
    async with Site(listen) as site:
        opened(site.add(partial(pages.handle, private=True)), site.add(partial(pages.handle, private=False)))
        await asyncio.Event().wait()


async def _pages_of(place: Path, listener: Listener) -> StoredPages:
    if is_study(place):
        study = reopen_study(place)
        matches = {match: match_folder(place, match) for match in study.rated_matches()}
        return StoredPages(place, matches, front=(await study_page(study, listener)).html(link="MATCH"))
    if is_league(place):
        held = reopen(place)
        for caveat in held.schedule.caveats:
            listener.warn(caveat)
        return StoredPages.of_league(held)
    if is_class(place):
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
