"""Reads a study file into its factors, each level of which is a change to what the file sets up."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from cogpit.store import Level
from cogpit_referee.draws import SEED_BITS
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake, describe
from cogpit_referee.toml_files import StrictTable, read_toml

MODEL = "model"
MOST_CELLS, MOST_MATCHES = 500, 100_000
LONGEST_NAME = 64


class SeatTable(StrictTable):
    seat: str | None = None
    model: str | None = None
    rules: str | None = None


def _as_a_table(given: object) -> object:
    if not isinstance(given, str | dict | SeatTable):
        raise ValueError('give a SPEC, or a table such as { seat = "prompt:@orders.txt", model = "ID" }')
    return {"seat": given} if isinstance(given, str) else given


class Setup(StrictTable):
    """The settings, seats and model that a study file gives to every cell, or that one level of a factor changes."""

    settings: dict[str, Any] = {}
    seats: dict[str, Annotated[SeatTable, BeforeValidator(_as_a_table)]] = {}
    model: str | None = None


class StudyFile(Setup):
    title: str = Field("", max_length=200)
    game: str
    seeds: int = Field(1, ge=1, le=MOST_MATCHES)
    repeats: int = Field(1, ge=1, le=MOST_MATCHES)
    seed: int | None = Field(None, ge=0, lt=2**SEED_BITS)
    measure: str = "team"
    factors: dict[str, Any] = {}


_Levels = TypeAdapter(dict[str, Setup])


class Choice(NamedTuple):
    """One level of a study's factor, with the change that it makes to the setup."""

    level: Level
    change: Setup


def read_study_file(path: Path) -> StudyFile:
    try:
        return StudyFile.model_validate(read_toml(path, "study file"))
    except ValidationError as error:
        raise Mistake(f"in {path}: {describe(error)}") from None


def choices_of(factor: str, given: object, game: type[Game[Any]]) -> list[Choice]:
    if not (isinstance(given, list | dict) and given):
        raise Mistake("give a list of one or more values, or a table of named levels")
    if len(given) > MOST_CELLS:
        raise Mistake(f"it has {len(given)} levels, and a study may have {MOST_CELLS} cells")
    choices = _of_a_table(given) if isinstance(given, dict) else _of_a_list(factor, given, game)
    if not 0 < len(factor) <= LONGEST_NAME or not all(choice.level.name for choice in choices):
        raise Mistake(
            f"a factor's name must have 1 to {LONGEST_NAME} characters, and a level's cannot be empty"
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
            f"unknown factor. A list varies one of {', '.join(known)}; for any other, write [factors.{factor}]"
        )
    choices, seen = [], Counter[str]()
    for value in values:
        seen[name := _name_of(value)] += 1
        level = Level(name=name, value=value)
        if seen[name] > 1:
            level = Level(name=f"{name} ({seen[name]})", value=f"{name} ({seen[name]})")
        change = Setup(model=value) if factor == MODEL else Setup(settings={factor: value})
        choices.append(Choice(level, change))
    return choices


def _name_of(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_name_of, value))
    return json.dumps(value) if isinstance(value, bool) else str(value)
