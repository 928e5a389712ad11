"""Which matches a league has. It goes by what each player is, never by its name or its place in a file."""

import hashlib
import json
import os
import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from cogpit.league.entries import Entries
from cogpit_referee import draws
from cogpit_referee.seats.seat import Occupant


class Row(BaseModel):
    """A rated player. A key is a fingerprint, and after a colon which copy of that player it is."""

    key: str
    name: str
    reference: bool = False
    # By key, their names.
    partners: dict[str, str]


class Cell(NamedTuple):
    """One score of one player."""

    seed_index: int
    row: Row
    partner: str
    slot: int
    lineup: tuple[str, ...]

    @property
    def match(self) -> str:
        return f"{self.seed_index:05}-{_digest(self.lineup)}"


class Schedule(BaseModel):
    game: str
    slots: int
    seeds: int
    rows: list[Row]

    def cells(self) -> Iterator[Cell]:
        """Seed by seed, so that a league that is stopped has whole seeds."""
        for index in range(self.seeds):
            yield from self.cells_of(index)

    def cells_of(self, index: int) -> Iterator[Cell]:
        for row in self.rows:
            for partner in row.partners:
                for slot in range(self.slots):
                    lineup = tuple(row.key if at == slot else partner for at in range(self.slots))
                    yield Cell(index, row, partner, slot, lineup)

    def matches(self) -> Iterator[Cell]:
        """A cell of each. A player who partners itself has all its slots rated in one match."""
        return (cell for cell in self.cells() if cell.partner != cell.row.key or not cell.slot)


def match_seed(league_seed: int, index: int) -> int:
    return draws.integer(league_seed, f"match {index}", 0, 2**draws.SEED_BITS - 1)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def fingerprint(occupant: Occupant, image_id: Callable[[str], str]) -> str:
    what = [image_id(occupant.value) if occupant.kind == "image" else occupant.value]
    if occupant.kind == "exec":
        # The program, and the first file after it. Later ones may be its output, and what it loads is unknown.
        program, *arguments = shlex.split(occupant.value)
        is_file = os.path.isfile  # unlike pathlib's, it takes a word of any length
        files = [Path(word) for word in [*filter(is_file, [program]), *[*filter(is_file, arguments)][:1]]]
        what += [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    model = "" if occupant.kind == "scripted" else occupant.model_id
    return _digest([occupant.kind, what, occupant.standing_orders, model])


def draw_up(entries: Entries, image_id: Callable[[str], str]) -> tuple[Schedule, dict[str, Occupant]]:
    """The schedule, and who each of its keys is."""
    copies: Counter[str] = Counter()
    rated = {}
    for occupant in entries.entrants:
        mark = fingerprint(occupant, image_id)
        copies[mark] += 1
        rated[f"{mark}:{copies[mark]}"] = occupant
    entrants = dict(rated)
    rated |= {f"{fingerprint(occupant, image_id)}:reference": occupant for occupant in entries.references}
    partners = {
        f"{fingerprint(partner, image_id)}:partner": partner for partner in entries.partners if partner
    }

    rows = []
    for key, occupant in rated.items():
        others = partners if entries.partners else {other: o for other, o in entrants.items() if other != key}
        names = {other: partner.name for other, partner in others.items()} | (
            {key: "self"} if None in entries.partners else {}
        )
        rows.append(Row(key=key, name=occupant.name, reference=key not in entrants, partners=names))
    schedule = Schedule(
        game=entries.game.name, slots=len(entries.game.role_names), seeds=entries.seeds, rows=rows
    )
    return schedule, rated | partners
