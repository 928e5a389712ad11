"""Looks at a league's players as they are now, and asks those again that may have changed."""

from collections.abc import Mapping
from pathlib import Path

from cogpit.league.entries import Entries
from cogpit.league.readiness import Readiness
from cogpit.listener import Listener
from cogpit.players.asking_again import Asker
from cogpit.players.connection import users_by_model
from cogpit.players.identity import NO_MODEL, Identity, Mark, service_of, wording_of
from cogpit.players.kinds import PYTHON, kind_of
from cogpit.players.program_files import Files, files_of
from cogpit.runs.recognition import Recognition
from cogpit.store import Store
from cogpit_referee.clock import has_hurried_asks
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import ModelService
from cogpit_referee.seats.seat import Occupant


def files_now(entries: Entries, occupant: Occupant) -> Files | None:
    program = kind_of(occupant).program(occupant)
    return program and files_of(program, entries.inputs())


def source_of(occupant: Occupant, identity: Identity) -> dict[Path, str]:
    """The digest of each source file of a program, by which an edit during the run is noticed."""
    program = kind_of(occupant).program(occupant)
    if not (program and identity.files):
        return {}
    paths = {program.folder / name: digest for name, digest in identity.files.source.items()}
    return {path: digest for path, digest in paths.items() if path.exists()}


async def served_names(ready: Readiness, service: ModelService) -> dict[str, str]:
    """By a model's id, from its test call."""
    users = users_by_model(sorted(ready.model_users, key=lambda each: each.name))
    models = ready.access.models
    return {model_id: await service.served_name(models[model_id], names) for model_id, names in users.items()}


def identities_of(
    entries: Entries, pins: Mapping[Occupant, str], ready: Readiness, served: Mapping[str, str]
) -> dict[Occupant, Identity]:
    wording = wording_of(entries.sample_game()) if ready.model_users or ready.prompt_readers else ""
    identities = {}
    for occupant, pin in pins.items():
        seen = Identity.of(occupant, pin)._replace(
            label=ready.labels.get(occupant, ""), files=files_now(entries, occupant)
        )
        if occupant in ready.model_users:
            service = service_of(ready.access.models[occupant.model_id])
            seen = seen._replace(service=service, wording=wording, served=served.get(occupant.model_id, ""))
        elif occupant in ready.prompt_readers:
            seen = seen._replace(wording=wording)
        identities[occupant] = seen._replace(service=NO_MODEL) if occupant in ready.without_model else seen
    return identities


class Examiner:
    """Judges the programs whose files differ, or cannot be seen. Nothing that it does is paid for."""

    def __init__(
        self, entries: Entries, ready: Readiness, recognition: Recognition, listener: Listener
    ) -> None:
        self._entries = entries
        self._ready = ready
        self._recognition = recognition
        self._listener = listener
        # By player, the files that it has been seen to write itself.
        self._writings: dict[Occupant, set[str]] = {}

    async def stands(self, occupant: Occupant, known: Mark) -> bool:
        """Whether the matches under that mark are what it would play now."""
        recognition, entries = self._recognition, self._entries
        looks_the_same, seats = recognition.looks_the_same(occupant, known), recognition.seats_of(known)
        now = recognition.identities[occupant]
        lacks_its_model = now.service is None and known.service not in (None, NO_MODEL)
        if occupant in self._ready.absent or lacks_its_model or not now.has_the_wording_of(known):
            return looks_the_same
        before = files_now(entries, occupant)
        if kind_of(occupant) is PYTHON:
            PYTHON.code(occupant).load_again()
        asker = Asker(
            occupant, self._ready.access, entries.allowance, has_hurried_asks(entries.sample_game())
        )
        departure = await asker.departure_in(seats, self._listener)
        if (after := files_now(entries, occupant)) and before:
            written = {path for path, digest in after.other.items() if before.other.get(path) != digest}
            self._writings.setdefault(occupant, set()).update(written)
        if seats and departure is None:
            return True
        if not looks_the_same or self._edited(occupant, before, known.files):
            return False
        # A reused player may have learnt from one seed to the next.
        if departure is None or not departure.is_certain or entries.reuse_players:
            return True
        if is_at_random := await asker.is_at_random(departure):
            by = "source" if now.files else "label"
            self._listener.note(
                f"{occupant.name} plays at random, and its {by} is the same, so its matches stand. "
                "If it has changed in another way, give it a new label"
            )
        return is_at_random

    async def confirm(self, records: Mapping[Occupant, Mark], store: Store) -> None:
        """After a run. It raises a Mistake if a program's data was changed meanwhile, so that two were pooled."""
        for occupant, record in records.items():
            now = files_now(self._entries, occupant)
            if now and now == record.files:
                marks = store.state.marks
                store.state.marks = [
                    each._replace(kept_its_files=True) if each == record else each for each in marks
                ]
            elif (edited := self._edited(occupant, now, record.files)) and not await self.stands(
                occupant, record
            ):
                raise Mistake(
                    f"{min(edited)}, of {occupant.name!r}, has changed during the run, and so has its play. "
                    "Run this again, with --replace if it is a league"
                )

    def _edited(self, occupant: Occupant, now: Files | None, before: Files | None) -> set[str]:
        """Its data files that someone else has changed."""
        return now.edited_since(before) - self._writings.get(occupant, set()) if now and before else set()
