"""Decides whether each of a run's players is one that has played there before, and so keeps its stored matches."""

import contextlib
import itertools
import math
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from cogpit.engine import SEEDS_PER_PLAYER
from cogpit.launch.processes import trace_beside
from cogpit.listener import Listener
from cogpit.players.asking_again import Asker, StoredSeat
from cogpit.players.connection import Access, Greeting, ModelStatus
from cogpit.players.identity import (
    NO_MODEL,
    Identity,
    PlayerRecord,
    digest,
    player_id_of,
    port_of,
    service_of,
    wording_of,
)
from cogpit.players.kinds import ModelUse, kind_of
from cogpit.players.program_files import Files, edited_files, files_of, read_trace
from cogpit.runs.design import Design
from cogpit.runs.players import Player, Players, has_no_files
from cogpit.runs.rechecking import Recheck, Series, Work, Workers
from cogpit.store import Damaged, Store, began_at, match_folder, read_results
from cogpit_referee.failures import Cause
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Served
from cogpit_referee.replay.formats import SeatResult
from cogpit_referee.replay.records import log_path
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
        matches = defaultdict(list)
        for match in sorted(self._store.finished()):
            matches[match.partition("-")[2].partition("-")[0]].append(match)
        return matches

    def series_of(self, known: PlayerRecord) -> list[Series]:
        """Returns the player's stored seats, in groups that one reused process could have played."""
        return [
            [
                StoredSeat(match_folder(self._store.folder, match).absolute(), slot)
                for match in matches[start:end]
            ]
            for lineup in known.lineups
            if (matches := self._matches_by_lineup.get(digest(lineup)))
            for slot, key in enumerate(lineup)
            if player_id_of(key) == known.id
            for start, end in itertools.pairwise([*range(0, len(matches), SEEDS_PER_PLAYER), len(matches)])
        ]

    def seats_of(self, known: PlayerRecord) -> list[StoredSeat]:
        return sorted(itertools.chain(*self.series_of(known)))

    def result_of(self, seat: StoredSeat) -> SeatResult | None:
        with contextlib.suppress(Damaged):
            if results := self._store.results(seat.match.name) or read_results(seat.match):
                return results["seats"][seat.slot]
        return None

    def work_in(self, seats: Sequence[StoredSeat], *, is_timed: bool) -> Work:
        efforts = (self._store.efforts(match.name).get(slot) for match, slot in seats if is_timed)
        results = {seat: result for seat in seats if (result := self.result_of(seat))}
        return Work(
            decisions=sum(result["decisions"] for result in results.values()),
            seconds=sum(effort.seconds for effort in efforts if effort),
            roles={seat: result["role"] for seat, result in results.items()},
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
        results = filter(None, map(self.result_of, self.seats_of(known)))
        return next((seat for seat in results if Cause.AWAY not in seat["fallbacks"]), None)


class Recognition:
    """Decides which players are the same as stored ones, and so keep their stored matches.

    Prompts, baselines and images are known by their content. Cogpit cannot see all that decides a program's play, so
    a program is asked its stored decisions again. A player that is not recognised gets a new id, and so new matches.
    """

    def __init__(
        self,
        design: Design[Any],
        store: Store,
        access: Access,
        resolved: Mapping[Occupant, str],
        greetings: Mapping[Occupant, Greeting],
        workers: Workers,
        listener: Listener,
    ) -> None:
        self._design = design
        self._store = store
        self._access = access
        self._resolved = resolved
        self._greetings = greetings
        self._workers = workers
        self._listener = listener
        self._inputs = design.inputs()
        reads_prompts = any(greeting.reads_prompts for greeting in greetings.values())
        self._wording = wording_of(design.sample_game()) if reads_prompts else ""
        # By player, all that is known of the files that it reads and writes.
        self._traces = {occupant: greeting.trace for occupant, greeting in greetings.items()}
        # By player, the files that changed while it was asked again, and that it must therefore have written.
        self._own_output: dict[Occupant, set[str]] = defaultdict(set)

    def knows_another_wording(self) -> bool:
        """Returns whether the game now words its prompts differently than it did for any stored player."""
        return not all(known.has_the_wording(self._wording) for known in self._store.state.known_players)

    async def resolve(
        self,
        seed: int,
        served: Mapping[str, Served],
        elsewhere: Sequence[PlayerRecord],
        *,
        asks_again: bool,
        any_wording: bool = False,
    ) -> Players:
        """Returns the players, each with the id of the stored player that it matches, or a new id. It stores nothing.

        `served` has what each model's service says of it, by its id. `elsewhere` has the players of other runs whose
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
        found = {
            occupant: records[0]
            for occupant, records in candidates.items()
            if records and kind_of(occupant).is_sealed
        }
        # The player that had a record last has the first claim on it.
        claims = [(occupant, known) for occupant, records in candidates.items() for known in records]
        claims.sort(key=lambda claim: state.players.get(claim[0].name) != claim[1].id)
        async with contextlib.aclosing(self._workers.pool):
            for occupant, known in claims:
                is_free = occupant not in found and known.id not in {taken.id for taken in found.values()}
                now = identities[occupant]
                if is_free and await self._stands(occupant, now, known, history, asks_again=asks_again):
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

    def _identity_of(self, occupant: Occupant, served: Mapping[str, Served]) -> Identity:
        greeting = self._greetings[occupant]
        identity = Identity.of(occupant, self._resolved[occupant])._replace(
            label=greeting.label,
            files=self._files_of(occupant),
            wording=self._wording if greeting.reads_prompts else "",
        )
        if greeting.model is ModelStatus.IN_USE:
            model, (name, weights) = (
                self._access.models[occupant.model_id],
                served.get(occupant.model_id, Served()),
            )
            return identity._replace(
                service=service_of(model), served=name, port=port_of(model), weights=weights
            )
        return identity._replace(service=NO_MODEL) if greeting.model is ModelStatus.DECLINED else identity

    def _player(self, occupant: Occupant, now: Identity, known: PlayerRecord) -> Player:
        facts = ("service", "served", "label", "port", "weights")
        record = known._replace(
            code_digest=now.code_digest,
            spec_digest=now.spec_digest,
            wording=known.wording or now.wording,
            files=self._files_of(occupant),
            **{fact: getattr(now, fact) or getattr(known, fact) for fact in facts},
        )
        return Player(
            occupant=occupant,
            resolved=self._resolved[occupant],
            greeting=self._greetings[occupant],
            identity=now,
            record=record if needs_lineups(occupant, record) else record._replace(lineups=()),
            source=_source_of(occupant, record.files),
        )

    async def _stands(
        self,
        occupant: Occupant,
        now: Identity,
        known: PlayerRecord,
        history: _History,
        *,
        asks_again: bool = True,
    ) -> bool:
        """Returns whether the stored matches of `known` count for this program.

        If the program is not to be asked, or cannot be, they count if its label and its source are unchanged.
        """
        greeting, series, seats = self._greetings[occupant], history.series_of(known), history.seats_of(known)
        self._read_traces(occupant, seats)
        edited = self._edited(occupant, known, seats)
        lacks_its_model = now.service is None and known.service not in (None, NO_MODEL)
        can_be_asked = not (greeting.why_absent or lacks_its_model) and known.has_the_wording(now.wording)
        if not (asks_again and can_be_asked and seats):
            return now.looks_like(known) and not (known.files and edited & known.files.source.keys())
        access = (
            self._access if greeting.model is ModelStatus.IN_USE else Access(withheld=self._access.withheld)
        )
        # The time of a player with one of our models is mostly that model's, whose answers are stored.
        work = history.work_in(seats, is_timed=greeting.model is not ModelStatus.IN_USE)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            log, before = Path(folder, "log"), self._files_of(occupant)
            asker = Asker(occupant, access, self._design.allowance.dollars, self._design.reuse_players, log)

            def looks_the_same() -> bool:
                """Takes in the files that the program has read and written so far, and then compares its files."""
                self._traces[occupant] |= read_trace(trace_beside(log))
                if before and (after := self._files_of(occupant)):
                    self._own_output[occupant] |= {
                        name for name, content in before.other.items() if after.other.get(name) != content
                    }
                return now.looks_like(known) and not self._edited(occupant, known, seats)

            recheck = Recheck(asker, series, work, self._workers, self._listener)
            return await recheck.plays_the_same(
                looks_the_same, calls_its_own_model=greeting.calls_its_own_model
            )

    async def files_after_play(self, player: Player, record: PlayerRecord) -> Files | None:
        """Returns the files to put on a player's record after it has played, with any that it first loaded in play.

        It raises a Mistake if one was edited meanwhile and the player now plays otherwise, since that mixes results.
        """
        if not record.files:
            return None
        occupant, history = player.occupant, _History(self._store)
        self._read_traces(occupant, seats := history.seats_of(record))
        async with contextlib.aclosing(self._workers.pool):
            edited = self._edited(occupant, record, seats)
            if edited and not await self._stands(occupant, player.identity, record, history):
                raise Mistake(
                    f"{min(edited)}, a file of {player.name!r}, has changed during the run, and the player now "
                    "plays differently. "
                    "Run this again, with --replace if it is a league or a study"
                )
        return self._files_of(occupant)

    def _read_traces(self, occupant: Occupant, seats: Sequence[StoredSeat]) -> None:
        traces = (read_trace(trace_beside(log_path(*seat))) for seat in seats)
        self._traces[occupant] = self._traces[occupant].union(*traces)

    def _files_of(self, occupant: Occupant) -> Files | None:
        program = kind_of(occupant).program(occupant)
        return program and files_of(program, self._inputs, self._traces[occupant])

    def _edited(self, occupant: Occupant, known: PlayerRecord, seats: Sequence[StoredSeat]) -> set[str]:
        """Returns the program's files that have been edited since it played those seats as `known`."""
        program, now = kind_of(occupant).program(occupant), self._files_of(occupant)
        if not (program and now and known.files):
            return set()
        since = min(map(began_at, (seat.match for seat in seats)), default=math.inf)
        return (
            edited_files(program, known.files, now, self._traces[occupant], since)
            - self._own_output[occupant]
        )


def needs_lineups(occupant: Occupant, record: PlayerRecord) -> bool:
    """Returns whether to record which matches this player is in, so that a later run can check that it is unchanged.

    That is needless only for a prompt, baseline or image that uses no model, or whose model's reported name is known.
    """
    kind = kind_of(occupant)
    is_model_known = kind.model_use is ModelUse.NEVER or record.service == NO_MODEL or record.served
    return not (kind.is_sealed and is_model_known)


def _copies_of(occupant: Occupant, identities: Mapping[Occupant, Identity]) -> list[Occupant]:
    """Returns all occupants with this one's identity, or just itself if it is a `python:` player with no files."""
    now = identities[occupant]
    return (
        [occupant]
        if has_no_files(occupant, now)
        else [other for other in identities if identities[other] == now]
    )


def _source_of(occupant: Occupant, files: Files | None) -> dict[Path, str]:
    program = kind_of(occupant).program(occupant)
    paths = (
        {program.folder / name: content for name, content in files.source.items()}
        if program and files
        else {}
    )
    return {path: content for path, content in paths.items() if path.exists()}
