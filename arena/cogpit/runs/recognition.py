"""Is this the same player? A stored match stands for a player only while the answer is yes."""

import contextlib
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from cogpit.players.asking_again import StoredSeat
from cogpit.players.identity import EARLIER_WORDING, NO_MODEL, Identity, Mark, digest
from cogpit.players.kinds import kind_of
from cogpit.store import MATCHES, WASTED, Store, mark_of
from cogpit_referee.failures import Cause
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.formats import SeatResult
from cogpit_referee.replay.records import RESULTS
from cogpit_referee.seats.seat import Occupant


class Recognition:
    """Finds each player of a run among those on record. One that is not found gets a new mark.

    A sealed player is known at sight, and so is a program whose files are all as they were. Any other is a suspect,
    and is taken for an earlier player only by `accept`.
    """

    def __init__(
        self, store: Store, identities: Mapping[Occupant, Identity], elsewhere: Sequence[Mark] = ()
    ) -> None:
        """`elsewhere` has the marks of the comparisons that this one shares matches with."""
        self.identities = identities
        self._store = store
        self._own = [self._with_its_served_name(known) for known in reversed(store.state.marks)]
        self._elsewhere = elsewhere
        self._found: dict[Occupant, Mark] = {}
        for occupant in identities:
            for known in self._candidates(occupant):
                if self._is_known_at_sight(occupant, known):
                    self._found.setdefault(occupant, known)

    def suspects(self) -> Iterator[tuple[Occupant, Mark]]:
        """Each with a mark that may be its own. None comes again once it is accepted."""
        for occupant in self.identities:
            for known in self._candidates(occupant):
                is_taken = any(each.mark == known.mark for each in self._found.values())
                if occupant not in self._found and not is_taken:
                    yield occupant, known

    def accept(self, occupant: Occupant, known: Mark) -> None:
        self._found |= dict.fromkeys(self._copies_of(occupant), known)

    def looks_the_same(self, occupant: Occupant, known: Mark) -> bool:
        """By its source and its label. That decides where asking it again cannot."""
        now = self.identities[occupant]
        has_its_source = not (now.files and known.files) or now.files.has_the_source_of(known.files)
        has_its_label = not (now.label and known.label) or now.label == known.label
        return now.fingerprint == known.fingerprint and has_its_source and has_its_label

    def with_earlier_wording(self) -> set[str]:
        """The marks that stand only so long as no match is added to theirs."""
        found = self._found.items()
        return {
            known.mark for occupant, known in found if not self.identities[occupant].has_the_wording_of(known)
        }

    def retire(self, marks: Collection[str]) -> None:
        """Their players count as changed."""
        self._found = {occupant: known for occupant, known in self._found.items() if known.mark not in marks}

    def marks(self) -> dict[Occupant, str]:
        marks = {occupant: known.mark for occupant, known in self._found.items()}
        taken = {known.mark for known in (*self._own, *self._elsewhere)}
        for occupant, identity in self.identities.items():
            if occupant not in marks:
                others = (digest([identity.usual_mark, count]) for count in itertools.count(1))
                mark = next(
                    each for each in itertools.chain([identity.usual_mark], others) if each not in taken
                )
                marks |= dict.fromkeys(self._copies_of(occupant), mark)
                taken.add(mark)
        return marks

    def remember(self, lineups: Collection[tuple[str, ...]]) -> dict[Occupant, Mark]:
        """Puts the players on record as they are now, with the lineups that they are to play. Gives those records."""
        records = {}
        for occupant, mark in self.marks().items():
            now, known = (
                self.identities[occupant],
                self._found.get(occupant) or Mark("", None, mark, wording=""),
            )
            its_lineups = (
                () if kind_of(occupant).is_sealed else _with(mark, [*self._lineups_of(known), *lineups])
            )
            records[occupant] = Mark(
                fingerprint=now.fingerprint,
                service=now.service or known.service,
                mark=mark,
                lineage=now.lineage,
                wording=known.wording or now.wording,
                served=now.served or known.served,
                label=now.label or known.label,
                files=now.files,
                lineups=its_lineups,
            )
        latest = {record.mark: record for record in records.values()}
        self._store.state.marks = [
            *(each for each in reversed(self._own) if each.mark not in latest),
            *latest.values(),
        ]
        return records

    def seats_of(self, known: Mark) -> list[StoredSeat]:
        """Those that it has had in finished matches."""
        lineups = {digest(lineup): lineup for lineup in self._lineups_of(known)}
        recorded = set(self._store.recorded())
        folders = {
            *(self._store.folder / MATCHES).glob("*"),
            *(self._store.folder / MATCHES / each for each in recorded),
        }
        return [
            StoredSeat(folder, slot)
            for folder in sorted(folders)
            if not folder.name.endswith(WASTED)
            for slot, key in enumerate(lineups.get(folder.name.partition("-")[2].partition("-")[0], ()))
            if mark_of(key) == known.mark and (folder.name in recorded or (folder / RESULTS).exists())
        ]

    def accept_by_looks(self) -> None:
        """For a dry run, which asks no suspect again."""
        for occupant, known in self.suspects():
            if self.looks_the_same(occupant, known):
                self.accept(occupant, known)

    def _lineups_of(self, known: Mark) -> tuple[tuple[str, ...], ...]:
        schedule = self._store.state.schedule
        return _with(known.mark, [*known.lineups, *(schedule.lineups if schedule else ())])

    def _candidates(self, occupant: Occupant) -> list[Mark]:
        """The likeliest first: the one that last had its name, those of its own version, and then the latest."""
        now, its_last = self.identities[occupant], self._store.state.players.get(occupant.name)
        own = [known for known in self._own if now.may_be(known) and self._has_usable_matches(now, known)]
        own.sort(key=lambda known: (known.mark != its_last, known.fingerprint != now.fingerprint))
        shared = self._elsewhere if kind_of(occupant).is_sealed else ()
        return own + [known for known in shared if is_shared(now, known)]

    def _has_usable_matches(self, now: Identity, known: Mark) -> bool:
        """Matches that were stored while its service was unknown count, unless they show that it played without any."""
        if known.service is None and now.service not in (None, NO_MODEL):
            seat = self._first_seat(known)
            if seat and not seat["model"]["id"] and Cause.DISABLED not in seat["fallbacks"]:
                return False
        return now.has_the_wording_of(known) or known.wording == EARLIER_WORDING

    def _is_known_at_sight(self, occupant: Occupant, known: Mark) -> bool:
        now = self.identities[occupant]
        has_the_same_files = (
            known.kept_its_files and now.files is not None and now.files.is_whole and now.files == known.files
        )
        return kind_of(occupant).is_sealed or (has_the_same_files and self.looks_the_same(occupant, known))

    def _copies_of(self, occupant: Occupant) -> list[Occupant]:
        """Itself among them. Two functions that look alike may still differ."""
        now = self.identities[occupant]
        if kind_of(occupant).trusted and not now.files:
            return [occupant]
        return [each for each, identity in self.identities.items() if identity == now]

    def _with_its_served_name(self, known: Mark) -> Mark:
        """If the test call of its run failed, only its matches say who answered."""
        if known.served or known.wording in ("", EARLIER_WORDING) or not (seat := self._first_seat(known)):
            return known
        return known._replace(served=seat["model"].get("served", ""))

    def _first_seat(self, known: Mark) -> SeatResult | None:
        with contextlib.suppress(Mistake):  # the league has not begun, or a match of it is damaged
            schedule = self._store.schedule
            for scheduled, results in (
                self._store.played(schedule) if known.mark in map(mark_of, schedule.names) else ()
            ):
                for key, seat in zip(scheduled.lineup, results["seats"], strict=True):
                    if mark_of(key) == known.mark and Cause.AWAY not in seat["fallbacks"]:
                        return seat
        return None


def is_shared(now: Identity, known: Mark) -> bool:
    """Whether a sealed player may take the matches that another comparison has under that mark."""
    is_sure = now.service is None or (now.service == known.service and (known.served or not now.served))
    return bool(is_sure) and now.may_be(known) and now.has_the_wording_of(known)


def _with(mark: str, lineups: Iterable[tuple[str, ...]]) -> tuple[tuple[str, ...], ...]:
    return tuple(dict.fromkeys(lineup for lineup in lineups if mark in map(mark_of, lineup)))
