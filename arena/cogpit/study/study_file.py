"""Reads a study's file, or the same as a dict, into factors. Each level is a change to what the file sets up."""

import os
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from cogpit.formatting import setting_as_text
from cogpit.store import Level
from cogpit_referee.draws import SEED_BITS
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake, describe
from cogpit_referee.toml_files import StrictTable, read_toml

MODEL, TEAM = "model", "team"
MOST_FACTORS, MOST_CELLS, MOST_MATCHES, MOST_MEASURES = 20, 500, 100_000, 20
LONGEST_NAME, LONGEST_LEVEL = 64, 2000


class SeatTable(StrictTable):
    # A SPEC, or in a dict also a function or a Policy class.
    seat: Any = None
    model: str | None = None
    rules: str | None = None

    @property
    def given(self) -> dict[str, Any]:
        return {key: value for key, value in self if value is not None}

    def under(self, other: "SeatTable") -> "SeatTable":
        """Returns this table with all that the other one gives laid over it."""
        return SeatTable(**self.given | other.given)


def _as_tables(given: object) -> list[object]:
    def is_a_player(seat: object) -> bool:
        return isinstance(seat, str) or callable(seat)

    tables = [
        {"seat": one} if is_a_player(one) else one for one in (given if isinstance(given, list) else [given])
    ]
    if not (
        tables and all(isinstance(table, dict) and is_a_player(table.get("seat", "")) for table in tables)
    ):
        raise ValueError(
            'give a SPEC, a table such as { seat = "prompt:@orders.txt", model = "ID" }, or a list of those'
        )
    return tables


def _as_measures(given: object) -> list[object]:
    measures = given if isinstance(given, list) else [given]
    if not (
        0 < len(measures) <= MOST_MEASURES and all(isinstance(one, str) or callable(one) for one in measures)
    ):
        raise ValueError(f"give the name of a measure, or a list of up to {MOST_MEASURES} names")
    return measures


class Setup(StrictTable):
    """What a study file gives to every cell, or what one level of a factor changes."""

    settings: dict[str, Any] = {}
    # By role, one table for all its seats, or one for each.
    seats: dict[str, Annotated[list[SeatTable], BeforeValidator(_as_tables)]] = {}
    model: str | None = None
    # By role, text to append to its prompts' standing orders, or "@FILE".
    add_orders: dict[str, str] = {}


class StudyFile(Setup):
    title: str = Field("", max_length=200)
    game: str
    seeds: int = Field(1, ge=1, le=MOST_MATCHES)
    repeats: int = Field(1, ge=1, le=MOST_MATCHES)
    seed: int | None = Field(None, ge=0, lt=2**SEED_BITS)
    measure: Annotated[list[str | Callable[..., Any]], BeforeValidator(_as_measures)] = [TEAM]
    factors: dict[str, Any] = {}


class Source(NamedTuple):
    """A study as the user wrote it."""

    content: dict[str, Any]
    # None for a study that was given as a dict.
    path: Path | None

    @property
    def folder(self) -> Path:
        """Returns the folder from which the files that the study names are found."""
        return self.path.parent if self.path else Path()

    def __str__(self) -> str:
        return str(self.path or "the study")

    def validated(self) -> StudyFile:
        try:
            file = StudyFile.model_validate(self.content)
        except ValidationError as error:
            raise Mistake(f"in {self}: {describe(error)}") from None
        if len(file.factors) > MOST_FACTORS:
            raise Mistake(
                f"in {self}: it has {len(file.factors)} factors, but a study may have at most {MOST_FACTORS}"
            )
        return file


def read_source(study: Path | Mapping[str, Any]) -> Source:
    return (
        Source(read_toml(study, "study file"), study)
        if isinstance(study, Path)
        else Source(_plain(study), None)
    )


def _plain(value: Any) -> Any:
    """Returns a copy of a notebook's value that has only what TOML has, where it has a tuple, an array or a path."""
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


_Levels = TypeAdapter(dict[str, Setup])


class Choice(NamedTuple):
    """One level of a study's factor, with the change that it makes to the setup."""

    level: Level
    change: Setup


def choices_of(factor: str, given: object, game: type[Game[Any]]) -> list[Choice]:
    if not (isinstance(given, list | dict) and given):
        raise Mistake("give a list of one or more values, or a table of named levels")
    if len(given) > MOST_CELLS:
        raise Mistake(f"this factor has {len(given)} levels, but a study may have at most {MOST_CELLS} cells")
    choices = _of_a_table(given) if isinstance(given, dict) else _of_a_list(factor, given, game)
    if not (
        0 < len(factor) <= LONGEST_NAME
        and all(0 < len(choice.level.name) <= LONGEST_LEVEL for choice in choices)
    ):
        raise Mistake(
            f"a factor's name must have 1 to {LONGEST_NAME} characters, and a level's 1 to {LONGEST_LEVEL}"
        )
    return choices


def _of_a_table(levels: Mapping[str, object]) -> list[Choice]:
    changes = _Levels.validate_python(levels)
    return [Choice(Level(name=name, value=name), change) for name, change in changes.items()]


def _of_a_list(factor: str, values: list[Any], game: type[Game[Any]]) -> list[Choice]:
    """Returns a level for each value, numbering repeats. Raises a Mistake unless `factor` is a setting or "model"."""
    known = [MODEL, *sorted(game.settings_type.model_fields)]
    if factor not in known:
        raise Mistake(
            f"unknown factor. A factor that is a list of values must be one of {', '.join(known)}. "
            f"For any other factor, write a table of named levels under [factors.{factor}]"
        )
    choices, seen = [], Counter[str]()
    for value in values:
        seen[name := setting_as_text(value)] += 1
        level = Level(name=name, value=value)
        if seen[name] > 1:
            level = Level(name=f"{name} ({seen[name]})", value=f"{name} ({seen[name]})")
        change = Setup(model=value) if factor == MODEL else Setup(settings={factor: value})
        choices.append(Choice(level, change))
    return choices
