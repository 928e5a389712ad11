"""Checks an upload and plays its matches. Each stage is a league of its own, so no container passes between them."""

import asyncio
import contextlib
import shutil
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from cogpit.competition.admission import Admission
from cogpit.competition.building import StockImages
from cogpit.competition.images import image_of, remove_images
from cogpit.competition.served.competition import BOARD, ENTRY, PRACTICE, Competition
from cogpit.competition.submissions import ORDERS, Submission
from cogpit.engine import Resources, Share
from cogpit.launch import docker
from cogpit.league.entries import Entries
from cogpit.league.league_file import with_entrants
from cogpit.league.options import LeagueOptions
from cogpit.league.run import hold
from cogpit.listener import NOBODY, Listener
from cogpit.stats.standings import RatedLeague, Standing
from cogpit.store import MATCHES, BoardResult, Entrant, Refusal, Round, Store
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import ModelService, Stakes
from cogpit_referee.seats.seat import Occupant

# Besides the one that counts, so many of an entrant's latest uploads keep their practice matches.
RECENT = 3


class Judge:
    """All its leagues share one model service and one set of workers. It is used from one event loop."""

    def __init__(self, entries: Entries, workers: int | None, listener: Listener) -> None:
        self._entries = entries
        self._workers = workers
        self._stock = StockImages(listener)
        self._resources = Resources(ModelService(warn=listener.warn, stakes=Stakes.RATED))

    async def aclose(self) -> None:
        await self._resources.aclose()

    async def prepare_for(self, starter: Submission) -> None:
        """Builds what the images of all Python bots share, so that no entrant waits for that."""
        await image_of(starter, self._stock, ())

    async def admit(self, name: str, entry: Path, image: str) -> Occupant | Refusal:
        """A program whose `image` has passed the check is not checked again."""
        this_round = Round.new(None, []).model_copy(update={"passed": [image] if image else []})
        return await Admission(self._entries, this_round, NOBODY, 1, self._stock).consider(name, [entry])

    def alone(self, player: Occupant) -> Entries:
        """The league of that player among the panel."""
        entries = replace(self._entries, references=[], mixed=False, submitted=frozenset([player.name]))
        return with_entrants(entries, [player])

    async def play(
        self,
        entries: Entries,
        folder: Path,
        dollars: float | None,
        is_over: Callable[[], bool],
        listener: Listener,
    ) -> RatedLeague:
        """It may spend so many more dollars. It raises Stopped if the league is unfinished, and can be called again."""
        max_spend = None if dollars is None else spent_in(folder) + dollars
        options = LeagueOptions(out=folder, workers=self._workers, max_spend=max_spend, replace=True)
        held = await hold(entries, options, listener, Share(self._resources, is_over))
        if held.stopped:
            raise held.stopped
        return held


def spent_in(league: Path) -> float:
    with Store.read(league) as store:
        return store.spent()


def result_of(standing: Standing) -> BoardResult:
    return BoardResult(
        by_seed=standing.by_seed(),
        matches=standing.matches,
        fallback_share=standing.conduct.overall.fallback_share,
        served=sorted(standing.health.served),
    )


async def book_dollars(competition: Competition, entrant: Entrant) -> None:
    """Takes them over from its leagues, before any of those is removed."""
    for upload in [
        each for each in competition.uploads[entrant.name] if competition.model and not each.is_cleared
    ]:
        dollars = await asyncio.to_thread(_spent_by, competition.folder_of(entrant, upload))
        if dollars > upload.dollars:
            upload.dollars = dollars
            competition.save_upload(entrant, upload)


def _spent_by(upload: Path) -> float:
    with contextlib.suppress(Mistake):  # a damaged league must not hold up the entrant's later uploads
        return spent_in(upload / PRACTICE) + spent_in(upload / BOARD)
    return 0


async def tidy(competition: Competition, entrant: Entrant, kept_tags: Collection[str]) -> None:
    """While none of its uploads is being judged. An old upload that still waits keeps its entry and its dollars."""
    uploads = [each for each in competition.uploads[entrant.name] if not each.is_cleared]
    for upload in uploads:
        folder, is_recent = competition.folder_of(entrant, upload), upload in uploads[-RECENT:]
        if upload is competition.counting(entrant) or (upload.is_waiting and is_recent):
            continue
        if upload.is_waiting:
            upload.has_practised, parts = False, [folder / PRACTICE / MATCHES, folder / BOARD / MATCHES]
        elif is_recent:
            parts = [folder / BOARD]
        else:
            upload.is_cleared, parts = True, [folder / PRACTICE, folder / BOARD]
            (folder / ENTRY).unlink(missing_ok=True)
        competition.save_upload(entrant, upload)
        for part in parts:
            await asyncio.to_thread(shutil.rmtree, part, ignore_errors=True)
    built = {each.tag for each in uploads if each.main != ORDERS}
    if competition.takes_programs and (unused := built - _tags_in_use(competition) - set(kept_tags)):
        with contextlib.suppress(Mistake, docker.EngineError):
            await asyncio.to_thread(remove_images, unused)


def _tags_in_use(competition: Competition) -> set[str]:
    """Two entrants with the same files have the same image."""
    in_use = (
        upload
        for entrant in competition.record.entrants
        for upload in (competition.counting(entrant), competition.next_to_judge(entrant))
    )
    return {upload.tag for upload in in_use if upload}
