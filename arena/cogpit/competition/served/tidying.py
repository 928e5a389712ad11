"""Keeps what an entrant has on the disk within bounds, however often it uploads."""

import asyncio
import contextlib
import shutil
from collections.abc import Collection
from pathlib import Path

from cogpit.competition.images import remove_images
from cogpit.competition.served.competition import BOARD, ENTRY, PRACTICE, Competition
from cogpit.competition.served.judging import spent_in
from cogpit.competition.submissions import ORDERS
from cogpit.launch import docker
from cogpit.store import MATCHES, Entrant
from cogpit_referee.mistakes import Mistake

# Besides the one that counts, so many of an entrant's latest uploads keep their practice matches.
RECENT = 3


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
