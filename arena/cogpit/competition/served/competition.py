"""A served competition's folder: who has a link, what each has uploaded, and which upload counts."""

import contextlib
import itertools
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from cogpit.competition.publishing import folder_name
from cogpit.competition.served import terms
from cogpit.competition.served.roster import MOST_NAMESAKES, Invitee, recognise, require_nothing_private, tidy
from cogpit.formatting import printable
from cogpit.league.design import LeagueDesign
from cogpit.league.league_file import require_free_name
from cogpit.match.plan import pick_seed
from cogpit.players.identity import digest_of_text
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

MOST_ENTRANTS, NAMES_LISTED = 5000, 20
# Folders in the competition's folder. HOUSE holds the league of the baselines and of the league file's own entrants.
ENTRANTS, INCOMING, HOUSE, FINAL, SITE, PACKS = "entrants", "incoming", "house", "final", "site", "packs"
# What an upload's folder holds.
ENTRY, PRACTICE, BOARD = "entry.zip", "practice", "board"
# The folder with a copy of each upload that plays in the final, under its entrant's name.
FINALISTS = "entries"
DAMAGED = "its files were damaged on the server, which is not your fault. Upload it again"


class Competition:
    """A served competition's entrants, uploads and phase. Each change is saved before anyone is told of it."""

    def __init__(self, folder: Path, design: LeagueDesign, record: CompetitionRecord) -> None:
        self.folder = folder
        self.design = design
        self.record = record
        # How often anything has been saved.
        self.changes = 0
        # By entrant's key, its uploads, oldest first.
        self._uploads = {entrant.key: self._stored_uploads(entrant) for entrant in record.entrants}
        self.model = terms.model_on_offer(design)
        self.takes_prompts = terms.can_pay_for_prompts(design)
        self.takes_programs = any(upload.image for upload in self.all_uploads()) or terms.has_docker()

    @classmethod
    @contextlib.contextmanager
    def claim(cls, folder: Path, design: LeagueDesign) -> Iterator[Self]:
        """Locks the folder, and yields the competition that is stored there, or a new one if there is none.

        It raises a Mistake if the folder is in use, or if the design has changed in a way that stored uploads forbid.
        """
        require_kind(folder, Kind.COMPETITION)
        with lock_folder(folder, f"the competition in {folder} is already being served", mode=0o700):
            path = folder / COMPETITION_FILE
            if (folder / ENTRANTS).exists() and not path.exists():
                raise Mistake(
                    f"{folder} has uploads, but no {COMPETITION_FILE}. Restore that file from a backup"
                )
            record = read_record(CompetitionRecord, path) if path.exists() else _new_record(design)
            competition = cls(folder, design, record)
            competition._apply_terms()
            competition.set_aside_lost_uploads()
            shutil.rmtree(folder / INCOMING, ignore_errors=True)
            (folder / INCOMING).mkdir(0o700)
            yield competition

    def _stored_uploads(self, entrant: Entrant) -> list[Upload]:
        paths = (self.folder / ENTRANTS / folder_name(entrant.key)).glob(f"*/{UPLOAD_FILE}")
        uploads = (_read_upload(path) for path in paths if path.parent.name.isdecimal())
        return sorted(uploads, key=lambda upload: upload.number)

    def set_aside_lost_uploads(self) -> None:
        """Rejects each upload that could still count, but whose zip file is missing or has changed in size."""
        for entrant in self.entrants if self.record.phase is not Phase.PUBLISHED else ():
            for upload in [each for each in self.uploads_of(entrant) if each.is_waiting or each.can_count]:
                entry = self.folder_of(entrant, upload) / ENTRY
                if not (entry.exists() and entry.stat().st_size == upload.size):
                    upload.is_damaged = True
                    self.reject(entrant, upload, DAMAGED)

    def on_damaged_uploads(self) -> list[str]:
        """Returns a sentence for the organiser on each damaged upload that no later one has replaced."""
        latest = ((entrant, upload) for entrant in self.entrants for upload in self.uploads_of(entrant)[-1:])
        return [
            f"upload {upload.number} of {entrant.name} cannot be used, since its files in "
            f"{self.folder_of(entrant, upload)} are damaged or missing. Ask the entrant to upload it again"
            for entrant, upload in latest
            if upload.is_damaged
        ]

    def _apply_terms(self) -> None:
        record, design = self.record, self.design
        if not (self.takes_prompts or self.takes_programs):
            raise Mistake(
                "no kind of entry could play. Programs need Docker. Prompts need a model's API key, "
                "and dollars_per_entrant above 0"
            )
        if shared := {entrant.name for entrant in self.entrants} & {own.name for own in design.entrants}:
            raise Mistake(
                f"{min(shared)!r} is an invited entrant, so the file's [[entrant]] needs another name"
            )
        if record.phase is Phase.PUBLISHED:
            if not self._is_past_the_deadline():
                raise Mistake(
                    f"the final in {self.folder} is published, so its deadline cannot move. "
                    "To start a new competition, give a new --out"
                )
            return
        if record.phase is Phase.FINAL and not self._is_past_the_deadline():
            self._reopen()
        if changed := terms.changed_term(record, design):
            if any(upload.main for upload in self.all_uploads()):
                raise Mistake(
                    f"cannot resume the competition in {self.folder}: {changed}. "
                    "Undo that change, or give a new --out"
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
        for part in (FINAL, FINALISTS, SITE, PACKS):
            shutil.rmtree(self.folder / part, ignore_errors=True)
        self.record.phase = Phase.OPEN

    def save(self) -> None:
        write_record(self.record, self.folder / COMPETITION_FILE)
        self.changes += 1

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

    @property
    def entrants(self) -> list[Entrant]:
        return [entrant for entrant in self.record.entrants if not entrant.is_removed]

    def invite(self, invitees: Sequence[Invitee], *, all_new: bool = False) -> list[str]:
        """Saves an entrant for each invitee, and returns a sentence on each thing that the organiser should check.

        Unless `all_new`, someone who was invited before keeps their link.
        """
        known = {} if all_new else recognise(invitees, self.record.entrants)
        problems = self._update_from(invitees, known) if any(row.columns for row in invitees) else []
        names = {entrant.name.casefold() for entrant in self.entrants}
        keys = {entrant.key.casefold() for entrant in self.record.entrants}
        rows = Counter[object]()
        for place, (name, columns) in enumerate(invitees):
            rows[row := (name.casefold(), *columns.values())] += 1
            try:
                if place in known:
                    continue
                if rows[row] > 1:
                    raise Mistake("that name is in the list twice. If those are two people, add an initial")
                # Namesakes get a number only if the roster's other columns can tell them apart.
                public = _first_free(name, names | keys) if columns and name.casefold() in names else name
                self._require_a_good_name(public, names)
                if len(names) >= MOST_ENTRANTS:
                    raise Mistake(f"a competition may have at most {MOST_ENTRANTS} entrants")
                key = _first_free(public, keys)
            except Mistake as why:
                problems.append(f"{printable(name[:NAME_CAP])} is not invited: {why}")
                continue
            if public != name:
                problems.append(
                    f"two entrants are named {name!r}, so one is shown as {public!r}. You can rename them"
                )
            self.record.entrants.append(
                Entrant(name=public, key=key, invited_as=name, columns=dict(columns), token=new_token())
            )
            self._uploads[key] = []
            names.add(public.casefold())
            keys.add(key.casefold())
        self.save()
        return problems

    def _update_from(self, table: Sequence[Invitee], known: Mapping[int, Entrant]) -> list[str]:
        """Gives the known entrants their rows' private columns. Returns sentences on who has a new name, or no row.

        A table that was read before, as at every restart, may be out of date. So it only fills in missing columns.
        """
        digest = digest_of_text([[name, list(columns.items())] for name, columns in table])
        is_new, notes = digest not in self.record.rosters, []
        for place, entrant in known.items():
            name, columns = table[place]
            entrant.columns = {**entrant.columns, **columns, **({} if is_new else entrant.columns)}
            if name.casefold() not in (entrant.invited_as.casefold(), entrant.name.casefold()):
                notes.append(
                    f"{entrant.name!r} is called {name!r} in this roster. They keep their link and their old name"
                )
        present = {entrant.key for entrant in known.values()}
        if absent := [repr(entrant.name) for entrant in self.entrants if entrant.key not in present]:
            some = ", ".join(absent[:NAMES_LISTED]) + " and others" * (len(absent) > NAMES_LISTED)
            notes.append(
                f"this roster does not list {some}. They stay in the competition unless you remove them"
            )
        self.record.rosters += [digest] * is_new
        return notes if is_new else []

    def rename(self, entrant: Entrant, typed: str) -> None:
        others = {other.name.casefold() for other in self.entrants if other is not entrant}
        self._require_a_good_name(tidy(typed), others)
        entrant.name = tidy(typed)

    def _require_a_good_name(self, name: str, taken: set[str]) -> None:
        if name.casefold() in taken:
            raise Mistake("someone has that name already, so add an initial")
        if not 0 < len(name) <= NAME_CAP or printable(name) != name:
            raise Mistake(f"a name must have 1 to {NAME_CAP} printable characters")
        require_nothing_private(name)
        require_free_name(self.design, name)

    # Uploads.

    def uploads_of(self, entrant: Entrant) -> list[Upload]:
        return self._uploads[entrant.key]

    def all_uploads(self) -> Iterator[Upload]:
        return (upload for entrant in self.entrants for upload in self.uploads_of(entrant))

    def folder_of(self, entrant: Entrant, upload: Upload) -> Path:
        return self.folder / ENTRANTS / folder_name(entrant.key) / str(upload.number)

    def save_upload(self, entrant: Entrant, upload: Upload) -> None:
        write_record(upload, self.folder_of(entrant, upload) / UPLOAD_FILE)
        self.changes += 1

    def kept_uploads(self, entrant: Entrant) -> list[Upload]:
        """Returns the entrant's uploads that have a score on the board and whose files are kept, oldest first."""
        return [upload for upload in self.uploads_of(entrant) if upload.can_count]

    def current_upload(self, entrant: Entrant) -> Upload | None:
        """Returns the upload that counts: the one that the entrant chose, or else its latest with a score, or None."""
        kept = self.kept_uploads(entrant)
        return next(
            itertools.chain((each for each in kept if each.number == entrant.chosen), kept[-1:]), None
        )

    def choose(self, entrant: Entrant, number: int | None) -> None:
        """Makes that upload count until the entrant chooses again. With None, its latest good upload counts."""
        if self.phase is not Phase.OPEN:
            raise Mistake("the deadline has passed")
        if number not in (None, *(upload.number for upload in self.kept_uploads(entrant))):
            raise Mistake(f"upload {number} has no score on the leaderboard, or its files have been deleted")
        entrant.chosen = number
        self.save()

    def has_had_a_score(self, entrant: Entrant) -> bool:
        """Returns whether an upload of the entrant's has a score, or may have had one before it was damaged."""
        return any(upload.result or upload.is_damaged for upload in self.uploads_of(entrant))

    def contenders(self) -> Iterator[tuple[Entrant, Upload]]:
        """Yields each entrant who is on the leaderboard and is not withdrawn, with the upload that counts."""
        for entrant in self.entrants:
            if not entrant.is_withdrawn and (upload := self.current_upload(entrant)):
                yield entrant, upload

    def next_to_judge(self, entrant: Entrant) -> Upload | None:
        """Returns the entrant's newest upload that awaits a verdict, unless it is withdrawn or the final has begun."""
        if entrant.is_withdrawn or entrant.is_removed or self.record.phase is not Phase.OPEN:
            return None
        return next((upload for upload in reversed(self.uploads_of(entrant)) if upload.is_waiting), None)

    def set_ranked(self, entrant: Entrant, upload: Upload) -> None:
        for earlier in self.uploads_of(entrant):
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
        return max(0, dollars - sum(upload.dollars for upload in self.uploads_of(entrant)))


def _first_free(name: str, taken: set[str]) -> str:
    """Returns the name, with a number after it if it is taken. `taken` holds names in folded case."""
    for candidate in (name, *(f"{name} ({number})" for number in range(2, MOST_NAMESAKES + 1))):
        if candidate.casefold() not in taken:
            return candidate
    raise Mistake(f"{MOST_NAMESAKES} entrants have had that name already")


def _read_upload(path: Path) -> Upload:
    """Returns the stored upload, or a rejected one in its place if its record is damaged. The file is left as it is."""
    try:
        return read_record(Upload, path)
    except Mistake:
        received = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        return Upload(
            number=int(path.parent.name),
            received=received,
            state=UploadState.REJECTED,
            reason=DAMAGED,
            is_damaged=True,
        )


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
