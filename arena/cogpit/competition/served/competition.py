"""A served competition's folder: who has a link, what each has uploaded, and which upload counts."""

import contextlib
import filecmp
import re
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from cogpit.competition.publishing import folder_name
from cogpit.competition.served import terms
from cogpit.formatting import printable
from cogpit.league.design import LeagueDesign
from cogpit.league.league_file import require_free_name
from cogpit.match.plan import pick_seed
from cogpit.runs.folder import Kind, require_kind
from cogpit.runs.verifying import game_code_digest
from cogpit.store import (
    COMPETITION_FILE,
    UPLOAD_FILE,
    CompetitionRecord,
    Entrant,
    Phase,
    Round,
    Upload,
    UploadState,
    lock_folder,
    read_record,
    write_record,
)
from cogpit.web.site import new_token
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import NAME_CAP

MOST_ENTRANTS = 5000
# Folders in the competition's folder. HOUSE holds the league of the baselines and of the league file's own entrants.
ENTRANTS, INCOMING, HOUSE, FINAL, SITE, PACKS = "entrants", "incoming", "house", "final", "site", "packs"
# What an upload's folder holds.
ENTRY, PRACTICE, BOARD = "entry.zip", "practice", "board"


class Competition:
    """A served competition's entrants, uploads and phase. Each change is saved before anyone is told of it."""

    def __init__(self, folder: Path, design: LeagueDesign, record: CompetitionRecord) -> None:
        self.folder = folder
        self.design = design
        self.record = record
        # By entrant's name, its uploads, oldest first.
        self.uploads = {entrant.name: self._stored_uploads(entrant) for entrant in record.entrants}
        self.model = terms.model_on_offer(design)
        self.takes_programs = any(upload.image for upload in self.all_uploads()) or terms.has_docker()

    @classmethod
    @contextlib.contextmanager
    def claim(cls, folder: Path, design: LeagueDesign) -> Iterator[Self]:
        """Locks the folder, and yields the competition that is stored there, or a new one if there is none.

        It raises a Mistake if the folder is in use, or if the design has changed in a way that stored uploads forbid.
        """
        require_kind(folder, Kind.COMPETITION)
        with lock_folder(folder, f"the competition in {folder} is being served already", mode=0o700):
            path = folder / COMPETITION_FILE
            if (folder / ENTRANTS).exists() and not path.exists():
                raise Mistake(f"{folder} has uploads, and no {COMPETITION_FILE}; put back a copy of that")
            record = read_record(CompetitionRecord, path) if path.exists() else _new_record(design)
            competition = cls(folder, design, record)
            competition._apply_terms()
            shutil.rmtree(folder / INCOMING, ignore_errors=True)
            (folder / INCOMING).mkdir(0o700)
            yield competition

    def _stored_uploads(self, entrant: Entrant) -> list[Upload]:
        paths = (self.folder / ENTRANTS / folder_name(entrant.name)).glob(f"*/{UPLOAD_FILE}")
        return sorted((read_record(Upload, path) for path in paths), key=lambda upload: upload.number)

    def _apply_terms(self) -> None:
        record, design = self.record, self.design
        if not (self.model or self.takes_programs):
            raise Mistake(
                "nothing could be played: programs need Docker, and prompts need a model with its key"
            )
        if record.phase is Phase.PUBLISHED:
            if not self._is_past_the_deadline():
                raise Mistake(
                    f"the final in {self.folder} is published, so its deadline cannot move; give a new --out"
                )
            return
        if record.phase is Phase.FINAL and not self._is_past_the_deadline():
            self._reopen()
        if changed := terms.changed_term(record, design):
            if any(upload.main for upload in self.all_uploads()):
                raise Mistake(
                    f"cannot go on with the competition in {self.folder}: {changed}. "
                    "Undo that, or give a new --out"
                )
            shutil.rmtree(self.folder / HOUSE, ignore_errors=True)
            if design.seed != record.ranking["seed"]:
                record.final = Round.new(design.seed, [])
            record.terms, record.ranking = design.terms(), terms.ranking_of(design)
            record.own_entrants, record.baselines = {}, {}
        record.model = self.model.id if self.model else ""
        self.save()

    def _reopen(self) -> None:
        """Reopens uploads after the deadline was moved later, and deletes the unpublished final. Its seed is kept."""
        for part in (FINAL, SITE, PACKS):
            shutil.rmtree(self.folder / part, ignore_errors=True)
        for entrant, upload in self.contenders():
            copy = self.copy_for_the_final(entrant)
            if copy.exists() and filecmp.cmp(copy, self.folder_of(entrant, upload) / ENTRY, shallow=False):
                copy.unlink()
        self.record.phase = Phase.OPEN

    def copy_for_the_final(self, entrant: Entrant) -> Path:
        assert self.design.submissions
        return self.design.submissions / f"{folder_name(entrant.name)}.zip"

    def save(self) -> None:
        write_record(self.record, self.folder / COMPETITION_FILE)

    def enter(self, phase: Phase) -> None:
        write_record(self.record.model_copy(update={"phase": phase}), self.folder / COMPETITION_FILE)
        self.record.phase = phase

    def _is_past_the_deadline(self) -> bool:
        deadline = self.design.serving.deadline
        return deadline is not None and datetime.now(UTC) >= deadline

    @property
    def phase(self) -> Phase:
        is_closed = self.record.phase is Phase.OPEN and self._is_past_the_deadline()
        return Phase.CLOSED if is_closed else self.record.phase

    # Entrants.

    def invite(self, typed_names: Iterable[str], *, all_new: bool = False) -> list[str]:
        """Saves an entrant for each name, and returns why any was refused. Unless `all_new`, known ones are skipped."""
        known, problems = {entrant.name.casefold() for entrant in self.record.entrants}, []
        taken = set(known) if all_new else set()
        for typed in typed_names:
            name = " ".join(unicodedata.normalize("NFC", typed).split())
            try:
                if name.casefold() in taken:
                    raise Mistake("someone has that name already, so add an initial")
                if name and name.casefold() not in known:
                    self._require_room_for(name)
                    self.record.entrants.append(Entrant(name=name, token=new_token()))
                    self.uploads[name] = []
            except Mistake as why:
                problems.append(f"{printable(name[:NAME_CAP])} is not invited: {why}")
            if name:
                taken.add(name.casefold())
        self.save()
        return problems

    def _require_room_for(self, name: str) -> None:
        if len(name) > NAME_CAP or printable(name) != name:
            raise Mistake(f"a name must be of 1 to {NAME_CAP} printable characters")
        if re.search(r"[,; ]\S+@\S+\.\w|@\S+\.\w+[,; ]", name):
            raise Mistake("names are public, so give each without its e-mail address")
        require_free_name(self.design, name)
        if len(self.record.entrants) >= MOST_ENTRANTS:
            raise Mistake(f"a competition may have {MOST_ENTRANTS} entrants")

    # Uploads.

    def all_uploads(self) -> Iterator[Upload]:
        return (upload for uploads in self.uploads.values() for upload in uploads)

    def folder_of(self, entrant: Entrant, upload: Upload) -> Path:
        return self.folder / ENTRANTS / folder_name(entrant.name) / str(upload.number)

    def save_upload(self, entrant: Entrant, upload: Upload) -> None:
        write_record(upload, self.folder_of(entrant, upload) / UPLOAD_FILE)

    def current_upload(self, entrant: Entrant) -> Upload | None:
        """Returns the entrant's latest upload that has a result on the leaderboard, or None."""
        return next((upload for upload in reversed(self.uploads[entrant.name]) if upload.result), None)

    def contenders(self) -> Iterator[tuple[Entrant, Upload]]:
        """Yields each entrant who is on the leaderboard and is not withdrawn, with its latest scored upload."""
        for entrant in self.record.entrants:
            if not entrant.is_withdrawn and (upload := self.current_upload(entrant)):
                yield entrant, upload

    def next_to_judge(self, entrant: Entrant) -> Upload | None:
        """Returns the entrant's newest upload that awaits a verdict, unless it is withdrawn or the final has begun."""
        if entrant.is_withdrawn or self.record.phase is not Phase.OPEN:
            return None
        return next((upload for upload in reversed(self.uploads[entrant.name]) if upload.is_waiting), None)

    def set_ranked(self, entrant: Entrant, upload: Upload) -> None:
        for earlier in self.uploads[entrant.name]:
            if earlier.is_waiting and earlier.number < upload.number:
                earlier.state = UploadState.SUPERSEDED
                self.save_upload(entrant, earlier)
        upload.state = UploadState.RANKED
        self.save_upload(entrant, upload)

    def reject(self, entrant: Entrant, upload: Upload, reason: str) -> None:
        upload.state, upload.reason, upload.result = UploadState.REJECTED, reason, None
        self.save_upload(entrant, upload)

    def dollars_left(self, entrant: Entrant) -> float | None:
        """Returns how much the entrant may still spend on models before the final, or None if no model is offered."""
        dollars = self.design.serving.dollars_per_entrant
        if dollars is None or self.model is None:
            return None
        return max(0, dollars - sum(upload.dollars for upload in self.uploads[entrant.name]))


def _new_record(design: LeagueDesign) -> CompetitionRecord:
    return CompetitionRecord(
        organiser_token=new_token(),
        practice_seed=pick_seed(None),
        board_seed=pick_seed(None),
        final=Round.new(design.seed, []),
        terms=design.terms(),
        ranking=terms.ranking_of(design),
        game_code=game_code_digest(design.game),
    )
