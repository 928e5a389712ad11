"""What is on record of a study: its factors, its cells, and which matches those have."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field, JsonValue

from cogpit.store.schedule import Scheduled

FORMAT = 1


class Level(BaseModel):
    name: str
    # As the file has it, for a level of a list. Otherwise it is the name.
    value: JsonValue


class Player(BaseModel):
    """As the public may know it."""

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
    players: dict[str, Player]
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
