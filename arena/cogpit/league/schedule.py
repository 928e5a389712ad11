"""Which matches a league has. It goes by what each player is. Names serve only to tell copies of one apart."""

import hashlib
import itertools
import json
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from pydantic import BaseModel

from cogpit.league.entries import BASELINE_MARK, Entries
from cogpit.limits import DEFAULT_MAX_FALLBACKS
from cogpit.matches.seat_kinds import ModelUse, kind_of
from cogpit_referee import draws
from cogpit_referee.seats.seat import Occupant

# A match's id begins with the index of its seed, in so many digits.
SEED_DIGITS = 5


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


class Job(NamedTuple):
    """One match of a league."""

    seed_index: int
    # By slot, the players' keys.
    lineup: tuple[str, ...]

    @property
    def match(self) -> str:
        """Its id, which is the name of its folder."""
        return f"{self.seed_index:0{SEED_DIGITS}}-{_lineup_digest(self.lineup)}"


def seed_index_of(match: str) -> int | None:
    """None for a name that is no match's id."""
    digits = match[:SEED_DIGITS]
    return int(digits) if digits.isdecimal() else None


class Cell(NamedTuple):
    """One score of one player on each seed."""

    row: Row
    partner: str
    slot: int


class Schedule(BaseModel):
    """On every seed, each row takes every slot with each of its partners, and rivals, in all the others."""

    game: str
    slots: int
    seeds: int
    rows: list[Row]
    # It is a comparison of its two rows, the first less the second.
    comparison: bool = False
    # If it may stop early, the seeds that it may go on to. `seeds` is then as far as it has gone.
    most_seeds: int | None = None
    title: str = ""
    # These two are as its entries have them.
    refused: dict[str, str] = {}
    history: list[dict[str, int]] = []
    panel: str = "classic"
    rank_by: str = "own"
    max_fallbacks: float = DEFAULT_MAX_FALLBACKS

    @cached_property
    def lineups(self) -> dict[tuple[str, ...], list[Cell]]:
        """The matches of one seed, and the scores that each gives. A player beside itself gets several from one."""
        cells: dict[tuple[str, ...], list[Cell]] = {}
        for row, others in [
            *((row, row.partners) for row in self.rows),
            *((row, row.rivals) for row in self.rows),
        ]:
            for partner, slot in itertools.product(others, range(self.slots)):
                lineup = tuple(row.key if at == slot else partner for at in range(self.slots))
                cells.setdefault(lineup, []).append(Cell(row, partner, slot))
        return cells

    @cached_property
    def rated_lineups(self) -> set[tuple[str, ...]]:
        """Those of the panel, from which means and ranks come."""
        return {lineup for lineup, cells in self.lineups.items() if cells[0].partner in cells[0].row.partners}

    @property
    def is_rated_among_rivals(self) -> bool:
        """A mixed league of format 1 has no panel: its entrants are each other's partners."""
        keys = {row.key for row in self.rows}
        return any(key in keys and key != row.key for row in self.rows for key in row.partners)

    @cached_property
    def names(self) -> dict[str, str]:
        """By key, those of the rows and their partners."""
        partners = {key: name for row in self.rows for key, name in row.partners.items()}
        return partners | {row.key: row.name for row in self.rows}

    def count(self) -> int:
        """How many matches it has."""
        return self.seeds * len(self.lineups)

    def matches_of(self, seed_index: int) -> list[Job]:
        return [Job(seed_index, lineup) for lineup in self.lineups]


def match_seed(league_seed: int, index: int) -> int:
    return draws.integer(league_seed, f"match {index}", 0, 2**draws.SEED_BITS - 1)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


_lineup_digest = lru_cache(4096)(digest)


def fingerprint(occupant: Occupant, pin: str) -> str:
    kind = kind_of(occupant)
    model = "" if kind.model_use is ModelUse.NEVER else occupant.model_id
    return digest([occupant.kind, [pin, *kind.contents(occupant)], occupant.standing_orders, model])


def mark_of(key: str) -> str:
    """A mark is a player's fingerprint, with its model service mixed in if it has one."""
    return key.partition(":")[0]


def _entrants_by_key(
    entries: Entries, marks: Mapping[Occupant, str], earlier: Sequence[Row]
) -> dict[str, Occupant]:
    """A copy keeps the key that it had, and so its own matches, when other copies come and go.

    A new name takes the first key that is free, so that an entrant can be renamed. A submission never does: the same
    files under another name are another person's, who must not get the first one's logs.
    """
    had = {(row.name, mark_of(row.key)): row.key for row in earlier if not row.reference}
    keys = {each: had[each.name, marks[each]] for each in entries.entrants if (each.name, marks[each]) in had}
    for newcomer in [each for each in entries.entrants if each not in keys]:
        if newcomer.name in entries.submitted:
            keys[newcomer] = f"{marks[newcomer]}:{digest(newcomer.name)}"
        else:
            copies = (f"{marks[newcomer]}:{copy}" for copy in itertools.count(1))
            keys[newcomer] = next(key for key in copies if key not in keys.values())
    return {keys[each]: each for each in entries.entrants}


def draw_up(
    entries: Entries, marks: Mapping[Occupant, str], earlier: Sequence[Row] = ()
) -> tuple[Schedule, dict[str, Occupant]]:
    """The schedule, and who each of its keys is. `earlier` has the rows of the league's last run."""
    entrants = _entrants_by_key(entries, marks, earlier)
    references = {f"{marks[occupant]}:reference": occupant for occupant in entries.references}
    partners = {f"{marks[partner]}:partner": partner for partner in entries.partners if partner}

    def partners_of(key: str) -> dict[str, str]:
        itself = {key: "self"} if None in entries.partners else {}
        return {other: partner.name for other, partner in partners.items()} | itself

    def rivals_of(key: str) -> dict[str, str]:
        meets = entries.mixed and key in entrants
        return {other: rival.name for other, rival in entrants.items() if meets and other != key}

    rows = [
        Row(
            key=key,
            name=occupant.name,
            reference=key in references,
            partners=partners_of(key),
            rivals=rivals_of(key),
        )
        for key, occupant in (entrants | references).items()
    ]
    slots = len(entries.game.role_names)
    schedule = Schedule(
        game=entries.game.name,
        slots=slots,
        seeds=entries.seeds,
        rows=rows,
        comparison=entries.file is None,
        most_seeds=entries.seeds if entries.stop_early else None,
        title=entries.title or " against ".join(row.name for row in rows),
        refused=dict(entries.refused),
        history=list(map(dict, entries.history)),
        panel=entries.panel,
        rank_by=entries.rank_by,
        max_fallbacks=entries.max_fallbacks,
    )
    return schedule, entrants | references | partners
