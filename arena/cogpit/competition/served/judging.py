"""Checks uploads, records what their matches cost and scored, and deletes the files and images of old uploads."""

import asyncio
import contextlib
import shutil
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from cogpit.competition.admission import Admission
from cogpit.competition.building import BaseImages
from cogpit.competition.images import image_of, remove_images
from cogpit.competition.served.competition import BOARD, ENTRY, PRACTICE, Competition
from cogpit.competition.submissions import ORDERS, Submission
from cogpit.launch import docker
from cogpit.league.design import LeagueDesign
from cogpit.league.league_file import with_entrants
from cogpit.listener import NOBODY, Listener
from cogpit.stats.standings import Standing
from cogpit.store import MATCHES, BoardResult, Entrant, Refusal, Round, Store
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import Occupant

# How many of an entrant's latest uploads keep their practice matches, besides the one that counts and the latest
# with a score.
RECENT = 3


class Judge:
    """Builds and checks uploads, and turns each that passes into a player. It is used from one event loop."""

    def __init__(self, design: LeagueDesign, listener: Listener) -> None:
        self._design = design
        self._stock = BaseImages(listener)

    async def prepare_for(self, starter: Submission) -> None:
        """Builds the starter bot's image, so that the Docker layers that all Python bots share are ready."""
        await image_of(starter, self._stock, ())

    async def admit(self, name: str, entry: Path, image: str) -> Occupant | Refusal:
        """Builds and tests an upload, and returns its player or a refusal. The image tagged `image` is not retested."""
        this_round = Round.new(None, []).model_copy(update={"passed": [image] if image else []})
        return await Admission(self._design, this_round, NOBODY, 1, self._stock).consider(name, [entry])


def alone(design: LeagueDesign, player: Occupant) -> LeagueDesign:
    """Returns the design of a league whose only entrant is that player, playing with the game's fixed partners."""
    return with_entrants(
        replace(design, references=[], mixed=False, submitted=frozenset([player.name])), [player]
    )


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


async def record_spending(competition: Competition, entrant: Entrant) -> None:
    """Saves on each of the entrant's uploads what its matches spent on models. Call it before they are deleted."""
    if not competition.model:
        return
    for upload in [upload for upload in competition.uploads_of(entrant) if not upload.is_cleared]:
        dollars = await asyncio.to_thread(_spent_by, competition.folder_of(entrant, upload))
        if dollars > upload.dollars:
            upload.dollars = dollars
            competition.save_upload(entrant, upload)


def _spent_by(upload: Path) -> float:
    dollars = 0.0
    for stage in (PRACTICE, BOARD):
        with contextlib.suppress(Mistake):  # a damaged league must not hold up the entrant's later uploads
            dollars += spent_in(upload / stage)
    return dollars


async def clear_old_uploads(competition: Competition, entrant: Entrant, kept_tags: Collection[str]) -> None:
    """Deletes the matches, files and images that the entrant's old uploads no longer need. It spares `kept_tags`.

    Call it only while none of the entrant's uploads is being judged. An old upload that still waits for a verdict keeps
    its zip file and the record of its spending.
    """
    uploads = [each for each in competition.uploads_of(entrant) if not (each.is_cleared or each.is_damaged)]
    spared = [competition.current_upload(entrant), *competition.kept_uploads(entrant)[-1:]]
    for upload in uploads:
        folder, is_recent = competition.folder_of(entrant, upload), upload in uploads[-RECENT:]
        if upload in spared or (upload.is_waiting and is_recent):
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
    built = {stored.tag for stored in uploads if stored.main != ORDERS}
    if competition.takes_programs and (unused := built - _tags_in_use(competition) - set(kept_tags)):
        with contextlib.suppress(Mistake, docker.EngineError):
            await asyncio.to_thread(remove_images, unused)


def _tags_in_use(competition: Competition) -> set[str]:
    """Returns the image tags of every entrant's uploads that can count, and of its next upload to be judged."""
    in_use = (
        upload
        for entrant in competition.entrants
        for upload in (*competition.kept_uploads(entrant), competition.next_to_judge(entrant))
    )
    return {upload.tag for upload in in_use if upload}
