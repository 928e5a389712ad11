"""Takes an upload from a request to the disk, or refuses it."""

import asyncio
import contextlib
import math
import os
import secrets
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from pathlib import Path

from aiohttp import web

from cogpit.competition.images import tag_of
from cogpit.competition.served.competition import ENTRY, INCOMING, Competition
from cogpit.competition.submissions import MAIN_FILES, MOST_MEBIBYTES, ORDERS, read_submission
from cogpit.formatting import counted
from cogpit.store import UPLOAD_FILE, Entrant, Phase, Upload, UploadState
from cogpit_referee.log import log
from cogpit_referee.mistakes import Mistake

DAY = timedelta(days=1)
# An upload times out if it pauses for this long, or falls this far behind the least speed.
PAUSE_SECONDS, LEAST_BYTES_A_SECOND = 10, 20_000
MOST_AT_ONCE = 3
# The limit on the total size of one entrant's uploads that have no verdict yet.
WAITING_MEBIBYTES = 500


class Refused(Exception):
    """An upload was refused, with this HTTP status and reason. Nothing of it is stored."""

    def __init__(self, status: HTTPStatus, reason: str, retry_seconds: int = 0) -> None:
        super().__init__(reason)
        self.status = status
        self.retry_seconds = retry_seconds


def uploads_of_the_last_day(competition: Competition, entrant: Entrant) -> list[Upload]:
    """Returns the entrant's uploads of the last 24 hours, without those that were refused on arrival or damaged."""
    since = datetime.now(UTC) - DAY
    return [
        upload
        for upload in competition.uploads_of(entrant)
        if upload.main and not upload.is_damaged and upload.received > since
    ]


class Receiver:
    def __init__(self, competition: Competition, taken: Callable[[Entrant], None]) -> None:
        """Sets up the receiver, which calls `taken` with the entrant whenever it stores an upload to be judged."""
        self._taken = taken
        # How many uploads arrived whole before the deadline, and have not been saved yet.
        self.unrecorded = 0
        self._competition = competition
        self._arriving: Counter[str] = Counter()
        # An upload is unpacked in memory, so only two are read at a time.
        self._reading = asyncio.Semaphore(2)

    async def receive(self, entrant: Entrant, request: web.Request, file_name: str) -> Upload:
        """Stores the request's body as the entrant's upload, or raises Refused if it is late or over a limit.

        The body must be a zip, unless `file_name` is a name like bot.py. An unreadable one is returned as rejected.
        """
        self._require_open()
        self._require_room(entrant, request.content_length or 0)
        with self._draft_for(entrant) as draft:
            await _write_body(request, draft)
            self._require_open()
            self.unrecorded += 1
            try:
                upload = Upload(number=0, received=datetime.now(UTC))
                async with self._reading:
                    await asyncio.to_thread(_read_into, upload, draft, file_name, self._competition)
                self._require_room(entrant, upload.size)
                folder = self._record(entrant, upload, draft)
            finally:
                self.unrecorded -= 1
        await asyncio.to_thread(_flush, folder / UPLOAD_FILE, folder, *folder.parents[:2])
        return upload

    def _require_open(self) -> None:
        if self._competition.phase is not Phase.OPEN:
            raise Refused(HTTPStatus.FORBIDDEN, "the deadline has passed")

    def _require_room(self, entrant: Entrant, size: int) -> None:
        if entrant.is_withdrawn or entrant.is_removed:
            raise Refused(HTTPStatus.FORBIDDEN, "the organiser has taken you out of the competition")
        _require_small(size)
        most = self._competition.design.serving.uploads_per_day
        recent = uploads_of_the_last_day(self._competition, entrant)
        if len(recent) >= most:
            when = recent[-most].received + DAY
            raise Refused(
                HTTPStatus.TOO_MANY_REQUESTS,
                f"you are at the limit of {counted(most, 'upload')} in 24 hours. "
                f"You can upload again after {when:%Y-%m-%d %H:%M} UTC",
                math.ceil((when - datetime.now(UTC)).total_seconds()),
            )
        waiting = sum(upload.size for upload in self._competition.uploads_of(entrant) if upload.is_waiting)
        if waiting + size > WAITING_MEBIBYTES << 20:
            reason = (
                f"your uploads that are waiting to be judged may not exceed {WAITING_MEBIBYTES} MiB in total"
            )
            raise Refused(HTTPStatus.TOO_MANY_REQUESTS, reason)

    @contextlib.contextmanager
    def _draft_for(self, entrant: Entrant) -> Iterator[Path]:
        if self._arriving[entrant.key] >= MOST_AT_ONCE:
            reason = f"{MOST_AT_ONCE} of your uploads are still being sent. Wait for one to finish"
            raise Refused(HTTPStatus.TOO_MANY_REQUESTS, reason)
        draft = self._competition.folder / INCOMING / f"{secrets.token_hex(8)}.zip"
        self._arriving[entrant.key] += 1
        try:
            yield draft
        finally:
            self._arriving[entrant.key] -= 1
            draft.unlink(missing_ok=True)

    def _record(self, entrant: Entrant, upload: Upload, draft: Path) -> Path:
        """Saves the upload to be judged, and returns its folder. It replaces the last one if that was unreadable."""
        uploads = self._competition.uploads_of(entrant)
        kept = uploads[:-1] if uploads and not (uploads[-1].main or uploads[-1].is_damaged) else uploads
        upload.number = kept[-1].number + 1 if kept else 1
        folder = self._competition.folder_of(entrant, upload)
        folder.mkdir(parents=True, exist_ok=True)
        if upload.main:
            draft.replace(folder / ENTRY)
        self._competition.save_upload(entrant, upload)
        uploads[:] = [*kept, upload]
        log("upload_received", player=entrant.name, upload=upload.number)
        if upload.is_waiting:
            self._taken(entrant)
        return folder


def _require_small(size: int) -> None:
    if size > MOST_MEBIBYTES << 20:
        raise Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"it is over the limit of {MOST_MEBIBYTES} MiB")


async def _write_body(request: web.Request, path: Path) -> None:
    now = asyncio.get_running_loop().time
    began = now()
    try:
        with path.open("wb") as file:
            async with asyncio.timeout(PAUSE_SECONDS) as limit:
                async for chunk in request.content.iter_any():
                    _require_small(file.tell() + len(chunk))
                    file.write(chunk)
                    limit.reschedule(PAUSE_SECONDS + min(now(), began + file.tell() / LEAST_BYTES_A_SECOND))
    except TimeoutError:
        raise Refused(HTTPStatus.REQUEST_TIMEOUT, "it arrived too slowly. Send it again") from None


def _read_into(upload: Upload, draft: Path, file_name: str, competition: Competition) -> None:
    if main := next((name for name in MAIN_FILES if name.lower() == file_name.lower()), None):
        content = draft.read_bytes()
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(main, content)
    try:
        if not draft.stat().st_size:
            raise Mistake("it is empty")
        if not zipfile.is_zipfile(draft):
            raise Mistake(
                f"it is not a zip file, or is incomplete. Send a zip, or one of {', '.join(MAIN_FILES)} by itself. "
                "To send a single file with curl, put its name after the link, as in curl -T bot.py LINK/bot.py"
            )
        submission = read_submission(draft)
        if submission.main == ORDERS and not competition.takes_prompts:
            raise Mistake("it is a prompt, and this competition takes only programs")
        if submission.main != ORDERS and not competition.takes_programs:
            raise Mistake(
                f"it is a program, and this competition takes only prompts, in a file named {ORDERS}"
            )
    except Mistake as why:
        upload.state, upload.reason, upload.is_cleared = UploadState.REJECTED, str(why), True
    else:
        upload.main, upload.size, upload.tag = submission.main, draft.stat().st_size, tag_of(submission)
        _flush(draft)


def _flush(*paths: Path) -> None:
    """Syncs those files and folders to the disk, so that they survive a loss of power."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
