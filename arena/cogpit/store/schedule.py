"""Which matches a league has, and the ids under which they are stored."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, JsonValue

from cogpit.limits import DEFAULT_MAX_FALLBACKS
from cogpit.players.identity import digest

# A match's id begins with the index of its seed, in so many digits.
SEED_DIGITS = 5
# It follows the name of a baseline that an entrant has taken.
BASELINE_MARK = " (baseline)"

FORMAT = 1


class Row(BaseModel):
    """A rated player. A key is a player's mark, and after a colon which copy of that player it is."""

    key: str
    name: str
    reference: bool = False
    # By key, their names.
    partners: dict[str, str]
    # In a mixed league, the other entrants, in the same way. It plays beside them too, and is not rated there.
    rivals: dict[str, str] = {}

    @property
    def others(self) -> dict[str, str]:
        """All that it plays beside."""
        return self.partners | self.rivals

    @property
    def lasting_name(self) -> str:
        """By which it is known from round to round. A baseline's is the same whether or not an entrant has its name."""
        return self.name.removesuffix(BASELINE_MARK) + BASELINE_MARK if self.reference else self.name


class Scheduled(NamedTuple):
    """One match of a schedule."""

    seed_index: int
    # By slot, the players' keys.
    lineup: tuple[str, ...]
    # These two are for a study: what tells its cell from others of the same players, and which draw of aliases it has.
    variant: str = ""
    repeat: int = 0

    @property
    def match(self) -> str:
        """Its id, which is also the name of its folder."""
        stem = f"{self.seed_index:0{SEED_DIGITS}}-{_lineup_digest(self.lineup)}"
        return f"{stem}-{self.variant}-{self.repeat}" if self.variant else stem


_lineup_digest = lru_cache(4096)(digest)


def seed_index_of(match: str) -> int | None:
    """None for a name that is no match's id."""
    digits = match[:SEED_DIGITS]
    return int(digits) if digits.isdecimal() else None


class RatedSeat(NamedTuple):
    """One score of one player on each seed."""

    row: Row
    partner: str
    slot: int


class Schedule(BaseModel):
    """On every seed, each row takes every rated slot with each of its partners, and rivals, in all the others."""

    game: str
    slots: int
    seeds: int
    rows: list[Row]
    # It is a comparison of its two rows, the first less the second.
    comparison: bool = False
    # If it may stop early, the seeds that it may go on to. `seeds` is then as far as it has gone.
    most_seeds: int | None = None
    title: str = ""
    # By name, why each submission that was turned away has no row.
    refused: dict[str, str] = {}
    # For each earlier round, the rank of each player that had one, by its lasting name.
    history: list[dict[str, int]] = []
    panel: str = "classic"
    rank_by: str = "own"
    # Where players are rated only in some roles: those, and by the index of each seed the slots that it deals them.
    roles: list[str] = []
    slots_by_seed: list[tuple[int, ...]] = []
    max_fallbacks: float = DEFAULT_MAX_FALLBACKS
    # What a reader must know of the way in which its matches were chosen.
    caveats: list[str] = []

    @cached_property
    def lineups(self) -> dict[tuple[str, ...], list[RatedSeat]]:
        """Those that any seed may have, and the scores that each can give. A player beside itself gets several."""
        cells: dict[tuple[str, ...], list[RatedSeat]] = {}
        for row, others in [
            *((row, row.partners) for row in self.rows),
            *((row, row.rivals) for row in self.rows),
        ]:
            for partner, slot in itertools.product(others, range(self.slots)):
                lineup = tuple(row.key if at == slot else partner for at in range(self.slots))
                cells.setdefault(lineup, []).append(RatedSeat(row, partner, slot))
        return cells

    @cached_property
    def rated_lineups(self) -> set[tuple[str, ...]]:
        """Those of the panel, from which means and ranks come."""
        return {lineup for lineup, cells in self.lineups.items() if cells[0].partner in cells[0].row.partners}

    @cached_property
    def names(self) -> dict[str, str]:
        """By key, those of the rows and their partners."""
        partners = {key: name for row in self.rows for key, name in row.partners.items()}
        return partners | {row.key: row.name for row in self.rows}

    def count(self) -> int:
        """How many matches it has."""
        return self.seeds * self.matches_per_seed

    @property
    def matches_per_seed(self) -> int:
        return len(self.matches_of(0))

    def rated_slots(self, seed_index: int) -> Sequence[int]:
        """Every seed has as many. One that is beyond the schedule has them all."""
        return self.slots_by_seed[seed_index] if seed_index < len(self.slots_by_seed) else range(self.slots)

    def cells_of(self, scheduled: Scheduled) -> list[RatedSeat]:
        """The scores that it gives."""
        slots = self.rated_slots(scheduled.seed_index)
        return [cell for cell in self.lineups[scheduled.lineup] if cell.slot in slots]

    def cells_of_match(self, match: str) -> list[RatedSeat]:
        """The same by its id. There are none if no such match is wanted."""
        index, lineup = seed_index_of(match), self.lineup_of(match)
        return self.cells_of(Scheduled(index, lineup)) if lineup and index is not None else []

    def lineup_of(self, match: str) -> tuple[str, ...] | None:
        """That of the match with this id, on whichever seed. None if the schedule has no such lineup."""
        return self._lineups_by_digest.get(match.partition("-")[2])

    @cached_property
    def _lineups_by_digest(self) -> dict[str, tuple[str, ...]]:
        return {digest(lineup): lineup for lineup in self.lineups}

    def matches_of(self, seed_index: int) -> list[Scheduled]:
        every = [Scheduled(seed_index, lineup) for lineup in self.lineups]
        return list(filter(self.cells_of, every)) if self.roles else every


class Level(BaseModel):
    name: str
    # As the file has it, for a level of a list. Otherwise it is the name.
    value: JsonValue


class PublicPlayer(BaseModel):
    """One of a study's players, without its orders or its command."""

    name: str
    kind: str
    model: str = ""


class Cell(BaseModel):
    """One level of each factor."""

    # By factor, the level's name.
    levels: dict[str, str]
    settings: dict[str, Any]
    # By role, its player's key.
    seats: dict[str, str]
    # A digest of its settings and of its prompts' wording.
    terms: str
    # Cells that are alike in all else are numbered, so that each has matches of its own.
    copy_number: int
    # Whether a service that may drift takes part.
    may_drift: bool

    @property
    def title(self) -> str:
        return ", ".join(f"{factor} {level}" for factor, level in self.levels.items()) or "the only cell"

    @property
    def variant(self) -> str:
        return f"{self.terms}x{self.copy_number}"

    def is_like(self, other: "Cell") -> bool:
        return (self.seats, self.terms) == (other.seats, other.terms)


class StudyRecord(BaseModel):
    format: int = Field(FORMAT, le=FORMAT)
    # The releases of Cogpit that have run it.
    versions: list[str]
    title: str
    game: str
    measure: str
    repeats: int
    # By the index of each seed, the roles that it deals to the slots.
    roles: list[list[str]]
    # The bounds of the deck that its seeds go through in turn, if they do.
    deck: dict[str, tuple[int, int]]
    factors: dict[str, list[Level]]
    # The last factor's level changes fastest.
    cells: list[Cell]
    players: dict[str, PublicPlayer]
    # How often it has been run.
    sittings: int = 0

    @property
    def seeds(self) -> int:
        return len(self.roles)

    def count(self) -> int:
        """How many matches it has."""
        return self.seeds * self.repeats * len(self.cells)

    def runs(self) -> Iterator[tuple[int, int]]:
        """The index of a seed and the number of a repeat, in the order of play. Each is one match of every cell."""
        return ((index, repeat) for repeat in range(self.repeats) for index in range(self.seeds))

    def match_of(self, cell: Cell, seed_index: int, repeat: int) -> Scheduled:
        return Scheduled(
            seed_index, tuple(cell.seats[role] for role in self.roles[seed_index]), cell.variant, repeat
        )

    def value_of(self, factor: str, level: str) -> JsonValue:
        return next(each.value for each in self.factors[factor] if each.name == level)

    def levels_of(self, cell: Cell) -> dict[str, JsonValue]:
        return {factor: self.value_of(factor, level) for factor, level in cell.levels.items()}
