"""Describes which matches a league or a study has, and the ids under which they are stored."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, Field, JsonValue

from cogpit.limits import DEFAULT_MAX_FALLBACKS
from cogpit.players.identity import digest

# A match's id begins with the index of its seed, padded to this many digits.
SEED_DIGITS = 5
# This suffix is added to a baseline's name if an entrant has the same name.
BASELINE_SUFFIX = " (baseline)"

STUDY_FORMAT = 2

T = TypeVar("T")

_STUDY_MATCH = re.compile(r"(?P<seed>\d+)-(\w+)-(\w+)-(?P<repeat>\d+)")


class Row(BaseModel):
    """A player that a league scores, with the fixed partners and any other entrants that it plays beside."""

    # The player's id, and after a colon which copy of that player it is.
    key: str
    name: str
    reference: bool = False
    # The names of its partners, by key.
    partners: dict[str, str]
    # In a mixed league, the other entrants' names, by key. It plays beside them too, but is not rated there.
    rivals: dict[str, str] = {}

    @property
    def others(self) -> dict[str, str]:
        """Returns the names of the fixed partners and other entrants that it plays beside, by player key."""
        return self.partners | self.rivals

    @property
    def lasting_name(self) -> str:
        """Returns its name for comparing ranks between a league's rounds. A baseline's ends in " (baseline)"."""
        return self.name.removesuffix(BASELINE_SUFFIX) + BASELINE_SUFFIX if self.reference else self.name


class Scheduled(NamedTuple):
    """One match of a league or study, identified by the index of its seed and the player in each slot."""

    seed_index: int
    # By slot, the players' keys.
    lineup: tuple[str, ...]
    # Only a study sets these. `variant` tells apart cells with the same players, and `repeat` picks the aliases.
    variant: str = ""
    repeat: int = 0

    @property
    def match(self) -> str:
        """Returns the match's id, which is also the name of its folder."""
        stem = f"{self.seed_index:0{SEED_DIGITS}}-{_lineup_digest(self.lineup)}"
        return f"{stem}-{self.variant}-{self.repeat}" if self.variant else stem


_lineup_digest = lru_cache(4096)(digest)


def seed_index_of(match: str) -> int | None:
    """Returns the seed index with which a match's id begins, or None if the text is not a match's id."""
    digits = match[:SEED_DIGITS]
    return int(digits) if digits.isdecimal() else None


class RatedSeat(NamedTuple):
    """A seat in which a player is scored on each seed: its slot, and the partner that fills the other slots."""

    row: Row
    partner: str
    slot: int


class Schedule(BaseModel):
    """A league's matches. On every seed, each player takes each scored slot, with one partner in all the others."""

    game: str
    slots: int
    seeds: int
    rows: list[Row]
    # Whether this is a comparison of its two rows: the first minus the second.
    comparison: bool = False
    # If the run may stop early, the most seeds that it may play. `seeds` is then how many it has reached.
    most_seeds: int | None = None
    title: str = ""
    # By name, why each submission that was turned away has no row.
    refused: dict[str, str] = {}
    # For each earlier round, the rank of each player that had one, by its lasting name.
    history: list[dict[str, int]] = []
    panel: str = "classic"
    rank_by: str = "own"
    # If players are rated only in some roles: those roles, and by seed index the slots that have them.
    roles: list[str] = []
    slots_by_seed: list[tuple[int, ...]] = []
    max_fallbacks: float = DEFAULT_MAX_FALLBACKS
    # What a reader must know of the way in which its matches were chosen.
    caveats: list[str] = []

    @cached_property
    def lineups(self) -> dict[tuple[str, ...], list[RatedSeat]]:
        """Returns each lineup (the players, by slot) that a seed may have, with the seats that are scored in it."""
        cells: dict[tuple[str, ...], list[RatedSeat]] = {}
        beside_partners = [(row, row.partners) for row in self.rows]
        for row, others in beside_partners + [(row, row.rivals) for row in self.rows]:
            for partner, slot in itertools.product(others, range(self.slots)):
                lineup = tuple(row.key if at == slot else partner for at in range(self.slots))
                cells.setdefault(lineup, []).append(RatedSeat(row, partner, slot))
        return cells

    @cached_property
    def rated_lineups(self) -> set[tuple[str, ...]]:
        """Returns the lineups (players by slot) that count for ranks: those with fixed partners, not with rivals."""
        return {lineup for lineup, cells in self.lineups.items() if cells[0].partner in cells[0].row.partners}

    @cached_property
    def names(self) -> dict[str, str]:
        """Returns the names of the scored players and their partners, by the key that stands for each in a match."""
        partners = {key: name for row in self.rows for key, name in row.partners.items()}
        return partners | {row.key: row.name for row in self.rows}

    def count(self) -> int:
        """Returns the number of matches in the schedule."""
        return self.seeds * self.matches_per_seed

    @property
    def matches_per_seed(self) -> int:
        return len(self.matches_of(0))

    def rated_slots(self, seed_index: int) -> Sequence[int]:
        """Returns the slots in which players are scored on that seed: all, unless only some roles are scored."""
        return self.slots_by_seed[seed_index] if seed_index < len(self.slots_by_seed) else range(self.slots)

    def rated_seats_of(self, scheduled: Scheduled) -> list[RatedSeat]:
        """Returns the seats of that match whose players are being scored, as opposed to the partners' seats."""
        slots = self.rated_slots(scheduled.seed_index)
        return [cell for cell in self.lineups[scheduled.lineup] if cell.slot in slots]

    def rated_seats_of_match(self, match: str) -> list[RatedSeat]:
        """Returns the scored seats of the match with that id, or [] if the schedule never seats its players so."""
        index, lineup = seed_index_of(match), self.lineup_of(match)
        return self.rated_seats_of(Scheduled(index, lineup)) if lineup and index is not None else []

    def lineup_of(self, match: str) -> tuple[str, ...] | None:
        """Returns the players' keys by slot for that match id, ignoring its seed, or None if none are scheduled so."""
        return self._lineups_by_digest.get(match.partition("-")[2])

    @cached_property
    def _lineups_by_digest(self) -> dict[str, tuple[str, ...]]:
        return {digest(lineup): lineup for lineup in self.lineups}

    def matches_of(self, seed_index: int) -> list[Scheduled]:
        every = [Scheduled(seed_index, lineup) for lineup in self.lineups]
        return list(filter(self.rated_seats_of, every)) if self.roles else every


class Level(BaseModel):
    name: str
    # For a level from a list, the value as the study file has it. For any other level, its name.
    value: JsonValue


class PublicPlayer(BaseModel):
    """The publishable facts about one of a study's players: its name, kind and model, but no prompt or command."""

    name: str
    kind: str
    model: str = ""
    # Each distinct text of standing orders, and of rules, has a number from 1. A player with no such text has 0.
    orders_number: int = 0
    rules_number: int = 0


class Measure(BaseModel):
    """A measure is a number that a study takes from each match, such as the team's score."""

    # As the study's output has it, such as "Worker.obedience".
    name: str
    source: Literal["score", "summary", "stat", "turns", "function"]
    # The role whose seats it is the mean over, or "" for all seats.
    role: str = ""
    # The key of the summary or of the stats, the column of the table `turns`, or the name of the function.
    figure: str = ""
    # Whether it is the mean of a column that is true or false.
    is_a_rate: bool = False

    @property
    def is_stored(self) -> bool:
        """Returns whether its values are kept in the database, because a match's results do not hold them."""
        return self.source in ("turns", "function")

    def covers(self, role: str) -> bool:
        return self.role in ("", role)


def deal_to_slots(players: Sequence[T], their_roles: Sequence[str], dealt_roles: Sequence[str]) -> list[T]:
    """Returns the players by slot, given the role that each slot was dealt. Those of one role keep their order."""
    waiting = list(zip(their_roles, players, strict=True))
    return [waiting.pop([role for role, _ in waiting].index(dealt))[1] for dealt in dealt_roles]


class Cell(BaseModel):
    """One condition of a study: a level of each factor, with the settings and players that those give."""

    # By factor, the level's name.
    levels: dict[str, str]
    settings: dict[str, Any]
    # By role, its player's key. If its seats have different players, their keys in the order of their slots.
    seats: dict[str, str | list[str]]
    # A digest of its settings and of its prompts' wording.
    terms: str
    # Cells that are alike in all else are numbered, so that each has matches of its own.
    copy_number: int
    # Whether any of its players depends on a service whose behaviour may change over time.
    may_drift: bool
    # Whether its runs on one seed share no luck with other cells' runs, as they do if play goes by the aliases.
    has_independent_runs: bool = False

    def lineup(self, roles: Sequence[str]) -> tuple[str, ...]:
        """Returns the key of the player in each slot, given the role of each."""
        by_role = {
            role: itertools.repeat(keys) if isinstance(keys, str) else iter(keys)
            for role, keys in self.seats.items()
        }
        return tuple(next(by_role[role]) for role in roles)

    @property
    def title(self) -> str:
        return ", ".join(f"{factor} {level}" for factor, level in self.levels.items()) or "the only cell"

    @property
    def variant(self) -> str:
        return f"{self.terms}x{self.copy_number}"

    def is_like(self, other: "Cell") -> bool:
        return (self.seats, self.terms) == (other.seats, other.terms)


class StudyRecord(BaseModel):
    format: int = Field(STUDY_FORMAT, le=STUDY_FORMAT)
    # The releases of Cogpit that have run it.
    versions: list[str]
    title: str
    game: str
    # The first is the main one.
    measures: list[Measure]
    repeats: int
    # By the index of each seed, the roles that it deals to the slots.
    roles: list[list[str]]
    # If the seeds go through the game's deck in turn, the lowest and highest value of each setting in it.
    deck: dict[str, tuple[int, int]]
    factors: dict[str, list[Level]]
    # The last factor's level changes fastest.
    cells: list[Cell]
    players: dict[str, PublicPlayer]

    @property
    def seeds(self) -> int:
        return len(self.roles)

    def count(self) -> int:
        """Returns the number of matches in the study."""
        return self.seeds * self.repeats * len(self.cells)

    def runs(self) -> Iterator[tuple[int, int]]:
        """Yields each pair of a seed index and a repeat, in the order of play. Every cell has one match per pair."""
        return ((index, repeat) for repeat in range(self.repeats) for index in range(self.seeds))

    def match_of(self, cell: Cell, seed_index: int, repeat: int) -> Scheduled:
        return Scheduled(seed_index, cell.lineup(self.roles[seed_index]), cell.variant, repeat)

    def count_left_out(self, matches: Iterable[str]) -> int:
        """Returns how many of those matches belong to its cells, but to a seed or a repeat that it no longer has."""
        cells = {
            (_lineup_digest(lineup), cell.variant)
            for cell in self.cells
            for lineup in set(itertools.permutations(cell.lineup(self.roles[0])))
        }
        found = filter(None, map(_STUDY_MATCH.fullmatch, matches))
        runs = [(int(name["seed"]), int(name["repeat"])) for name in found if name.group(2, 3) in cells]
        return sum(seed >= self.seeds or repeat >= self.repeats for seed, repeat in runs)

    def value_of(self, factor: str, level: str) -> JsonValue:
        return next(known.value for known in self.factors[factor] if known.name == level)

    def levels_of(self, cell: Cell) -> dict[str, JsonValue]:
        return {factor: self.value_of(factor, level) for factor, level in cell.levels.items()}
