"""Decides whether each of a run's players is one that has played there before, and so keeps its stored matches."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from cogpit.listener import Listener
from cogpit.players.asking_again import Asker, StoredSeat
from cogpit.players.connection import Access, Greeting, ModelStatus
from cogpit.players.identity import (
    NO_MODEL,
    Identity,
    PlayerRecord,
    digest,
    player_id_of,
    service_of,
    wording_of,
)
from cogpit.players.kinds import PYTHON, ModelUse, kind_of
from cogpit.players.program_files import Files, files_of
from cogpit.runs.design import Design
from cogpit.runs.players import Player, Players, has_no_files
from cogpit.store import MATCHES, WASTED, Damaged, Store, match_folder
from cogpit_referee.clock import has_hurried_asks
from cogpit_referee.failures import Cause
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.formats import SeatResult
from cogpit_referee.replay.records import RESULTS
from cogpit_referee.seats.seat import Occupant


class _History:
    """The players that a store has on record, and the seats that they had in its finished matches."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def records(self) -> list[PlayerRecord]:
        """Returns the players on record, with the most recent first."""
        return list(map(self._with_served_name, reversed(self._store.state.known_players)))

    @cached_property
    def _matches_by_lineup(self) -> dict[str, list[str]]:
        """Returns the ids of the finished matches, by the digest of their lineup."""
        on_disk = (results.parent.name for results in (self._store.folder / MATCHES).glob(f"*/{RESULTS}"))
        matches = defaultdict(list)
        for match in {*on_disk, *self._store.recorded()}:
            if not match.endswith(WASTED):
                matches[match.partition("-")[2].partition("-")[0]].append(match)
        return matches

    def seats_of(self, known: PlayerRecord) -> list[StoredSeat]:
        return sorted(
            StoredSeat(match_folder(self._store.folder, match), slot)
            for lineup in known.lineups
            for match in self._matches_by_lineup.get(digest(lineup), ())
            for slot, key in enumerate(lineup)
            if player_id_of(key) == known.id
        )

    def candidates(self, now: Identity, name: str, *, any_wording: bool) -> list[PlayerRecord]:
        """Returns the stored records that could be this player's, the likeliest first.

        Unless `any_wording` is set, it leaves out those from when the game worded its prompts differently.
        """
        last_id = self._store.state.players.get(name)
        possible = (
            known
            for known in self.records
            if now.may_be(known)
            and (any_wording or known.has_the_wording(now.wording))
            and not self._played_without_its_model(now, known)
        )
        return sorted(possible, key=lambda known: (known.id != last_id, known.code_digest != now.code_digest))

    def _played_without_its_model(self, now: Identity, known: PlayerRecord) -> bool:
        """Returns whether the player uses a model now, while `known` names no model service and played without one."""
        seat = (
            self._first_seat(known) if known.service is None and now.service not in (None, NO_MODEL) else None
        )
        return bool(seat and not seat["model"]["id"] and Cause.DISABLED not in seat["fallbacks"])

    def _with_served_name(self, known: PlayerRecord) -> PlayerRecord:
        """Returns the record. If it lacks the name that its model reported, that is read from a stored match."""
        seat = self._first_seat(known) if known.wording and not known.served else None
        return known._replace(served=seat["model"].get("served", "")) if seat else known

    def _first_seat(self, known: PlayerRecord) -> SeatResult | None:
        """Returns the player's result in the first readable stored match in which it was never absent, or None."""
        for folder, slot in self.seats_of(known):
            with contextlib.suppress(Damaged):
                if (results := self._store.results(folder.name)) and Cause.AWAY not in results["seats"][slot][
                    "fallbacks"
                ]:
                    return results["seats"][slot]
        return None


class Recognition:
    """Decides which players are the same as stored ones, and so keep their stored matches. It makes no paid call.

    Prompts, baselines and images are matched by their content, and so are programs with unchanged files. Any other
    program must repeat its recorded decisions. A player that is not recognised gets a new id, and so new matches.
    """

    def __init__(
        self,
        design: Design[Any],
        store: Store,
        access: Access,
        resolved: Mapping[Occupant, str],
        greetings: Mapping[Occupant, Greeting],
        listener: Listener,
    ) -> None:
        self._design = design
        self._store = store
        self._access = access
        self._resolved = resolved
        self._greetings = greetings
        self._listener = listener
        self._inputs = design.inputs()
        reads_prompts = any(greeting.reads_prompts for greeting in greetings.values())
        self._wording = wording_of(design.sample_game()) if reads_prompts else ""
        # By player, the files that it has been seen to write itself.
        self._own_output: dict[Occupant, set[str]] = defaultdict(set)

    def knows_another_wording(self) -> bool:
        """Returns whether the game now words its prompts differently than it did for any stored player."""
        return not all(known.has_the_wording(self._wording) for known in self._store.state.known_players)

    async def resolve(
        self,
        seed: int,
        served: Mapping[str, str],
        elsewhere: Sequence[PlayerRecord],
        *,
        asks_again: bool,
        any_wording: bool = False,
    ) -> Players:
        """Returns the players, each with the id of the stored player that it matches, or a new id. It stores nothing.

        `served` maps a model's id to the name that its service reports. `elsewhere` has the players of other runs whose
        matches may be copied. With `asks_again`, programs are checked against their recorded decisions.
        With `any_wording`, a stored player can match although the game worded its prompts differently then.
        """
        history, state = _History(self._store), self._store.state
        identities = {occupant: self._identity_of(occupant, served) for occupant in self._greetings}
        candidates = {
            occupant: history.candidates(now, occupant.name, any_wording=any_wording)
            + [
                known
                for known in elsewhere
                if kind_of(occupant).is_sealed and now.can_share_matches_with(known)
            ]
            for occupant, now in identities.items()
            if not (self._design.replays_python_players and has_no_files(occupant, now))
        }
        found: dict[Occupant, PlayerRecord] = {}
        for occupant, records in candidates.items():
            for known in records:
                if _is_known_at_sight(occupant, identities[occupant], known):
                    found.setdefault(occupant, known)
        for occupant, records in candidates.items():
            now = identities[occupant]
            for known in records:
                if occupant in found or known.id in {taken.id for taken in found.values()}:
                    continue
                if await self._stands(occupant, now, known, history) if asks_again else now.looks_like(known):
                    found |= dict.fromkeys(_copies_of(occupant, identities), known)
        taken = {known.id for known in (*history.records, *elsewhere)}
        for occupant, now in identities.items():
            if occupant not in found:
                later_ids = (digest([now.usual_id, count]) for count in itertools.count(1))
                new_id = next(
                    free for free in itertools.chain([now.usual_id], later_ids) if free not in taken
                )
                found |= dict.fromkeys(_copies_of(occupant, identities), PlayerRecord("", None, new_id))
                taken.add(new_id)
        by_id = {known.id: known for known in history.records}
        return Players(
            by_occupant={
                occupant: self._player(occupant, now, found[occupant]) for occupant, now in identities.items()
            },
            game=self._design.game,
            seed=seed,
            access=self._access,
            allowance=self._design.allowance,
            submitted=self._design.submitted,
            earlier={
                name: by_id.get(last_id, PlayerRecord("", None, last_id))
                for name, last_id in state.players.items()
            },
            earlier_keys=dict(state.keys),
            keeps_earlier_wording=any_wording,
        )

    def _identity_of(self, occupant: Occupant, served: Mapping[str, str]) -> Identity:
        greeting = self._greetings[occupant]
        identity = Identity.of(occupant, self._resolved[occupant])._replace(
            label=greeting.label,
            files=self._files_of(occupant),
            wording=self._wording if greeting.reads_prompts else "",
        )
        if greeting.model is ModelStatus.IN_USE:
            service = service_of(self._access.models[occupant.model_id])
            return identity._replace(service=service, served=served.get(occupant.model_id, ""))
        return identity._replace(service=NO_MODEL) if greeting.model is ModelStatus.DECLINED else identity

    def _player(self, occupant: Occupant, now: Identity, known: PlayerRecord) -> Player:
        record = known._replace(
            code_digest=now.code_digest,
            spec_digest=now.spec_digest,
            service=now.service or known.service,
            wording=known.wording or now.wording,
            served=now.served or known.served,
            label=now.label or known.label,
            files=now.files,
            kept_its_files=False,
        )
        return Player(
            occupant=occupant,
            resolved=self._resolved[occupant],
            greeting=self._greetings[occupant],
            identity=now,
            record=record if needs_lineups(occupant, record) else record._replace(lineups=()),
            source=_source_of(occupant, now),
        )

    def _files_of(self, occupant: Occupant) -> Files | None:
        program = kind_of(occupant).program(occupant)
        return program and files_of(program, self._inputs)

    async def _stands(
        self, occupant: Occupant, now: Identity, known: PlayerRecord, history: _History
    ) -> bool:
        """Returns whether the stored matches of `known` count for this program, by asking it to repeat its decisions.

        If it cannot be asked or plays at random, they count if it looks unchanged by its source, data and label.
        """
        design, looks_the_same = self._design, now.looks_like(known)
        lacks_its_model = now.service is None and known.service not in (None, NO_MODEL)
        if self._greetings[occupant].why_absent or lacks_its_model or not known.has_the_wording(now.wording):
            return looks_the_same
        before, seats = self._files_of(occupant), history.seats_of(known)
        if kind_of(occupant) is PYTHON:
            PYTHON.code(occupant).load_again()
        asker = Asker(occupant, self._access, design.allowance, has_hurried_asks(design.sample_game()))
        departure = await asker.first_difference(seats, self._listener)
        if (after := self._files_of(occupant)) and before:
            self._own_output[occupant] |= {
                path for path, content in after.other.items() if before.other.get(path) != content
            }
        if seats and departure is None:
            return True
        if not looks_the_same or self._edited(occupant, before, known.files):
            return False
        # A reused player may have learnt from one seed to the next.
        if departure is None or not departure.is_certain or design.reuse_players:
            return True
        if is_at_random := await asker.is_at_random(departure):
            by = "source" if now.files else "label"
            self._listener.note(
                f"{occupant.name} plays at random, and its {by} is the same, so its matches stand. "
                "If it has changed in another way, give it a new label"
            )
        return is_at_random

    async def has_kept_its_files(self, player: Player, record: PlayerRecord) -> bool:
        """Returns whether a program's files are still those on its record, after some of its matches were played.

        It raises a Mistake if its data files were edited and it now plays differently, since that mixes its results.
        """
        now = self._files_of(player.occupant)
        edited = self._edited(player.occupant, now, record.files)
        if edited and not await self._stands(player.occupant, player.identity, record, _History(self._store)):
            raise Mistake(
                f"{min(edited)}, of {player.name!r}, has changed during the run, and so has its play. "
                "Run this again, with --replace if it is a league"
            )
        return now is not None and now == record.files

    def _edited(self, occupant: Occupant, now: Files | None, before: Files | None) -> set[str]:
        """Returns the data files that changed from `before` to `now`, except those that the program itself wrote."""
        return now.edited_since(before) - self._own_output[occupant] if now and before else set()


def needs_lineups(occupant: Occupant, record: PlayerRecord) -> bool:
    """Returns whether to record which matches this player is in, so that a later run can check that it is unchanged.

    That is needless only for a prompt, baseline or image that uses no model, or whose model's reported name is known.
    """
    kind = kind_of(occupant)
    is_model_known = kind.model_use is ModelUse.NEVER or record.service == NO_MODEL or record.served
    return not (kind.is_sealed and is_model_known)


def _is_known_at_sight(occupant: Occupant, now: Identity, known: PlayerRecord) -> bool:
    has_the_same_files = (
        known.kept_its_files and now.files is not None and now.files.is_whole and now.files == known.files
    )
    return kind_of(occupant).is_sealed or (has_the_same_files and now.looks_like(known))


def _copies_of(occupant: Occupant, identities: Mapping[Occupant, Identity]) -> list[Occupant]:
    """Returns all occupants with this one's identity, or just itself if it is a `python:` player with no files."""
    now = identities[occupant]
    return (
        [occupant]
        if has_no_files(occupant, now)
        else [other for other in identities if identities[other] == now]
    )


def _source_of(occupant: Occupant, now: Identity) -> dict[Path, str]:
    program = kind_of(occupant).program(occupant)
    if not (program and now.files):
        return {}
    paths = {program.folder / name: content for name, content in now.files.source.items()}
    return {path: content for path, content in paths.items() if path.exists()}
