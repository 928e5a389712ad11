"""Who enters a league, on what terms, and the file that says so."""

import contextlib
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from cogpit import lineup
from cogpit.league import MAX_SEEDS
from cogpit.specs import parse_spec, scripted
from cogpit_baselines.registry import baselines_of
from cogpit_referee.draws import SEED_BITS
from cogpit_referee.game import Game, Settings
from cogpit_referee.mistakes import Mistake, describe, read_input
from cogpit_referee.registry import find_game
from cogpit_referee.seats.seat import NAME_CAP, Occupant


@dataclass(frozen=True, kw_only=True)
class Entries:
    game: type[Game[Any]]
    settings: Settings
    seeds: int
    seed: int | None
    # Each has a name of its own.
    entrants: list[Occupant]
    # Baselines that are rated too, for scale.
    references: list[Occupant]
    # None stands for the player itself. With no partners, they are the other entrants.
    partners: list[Occupant | None]

    def sample_game(self) -> Game[Any]:
        """One on these terms that is not among the rated ones."""
        return self.game(0, self.settings)


def rated_settings(game: type[Game[Any]], values: Mapping[str, object], folder: Path = Path()) -> Settings:
    settings = lineup.read_settings(game, {"episode_timeout": 0, **values}, folder)
    if settings.episode_timeout:
        raise Mistake("episode_timeout must be 0 in rated matches, so that nobody can stall a bad one away")
    if game(0, settings).turn_seconds(False):
        raise Mistake("rated matches run in lockstep, so the clock cannot be live")
    return settings


def rated_occupant(spec: str, game: type[Game[Any]], model: str | None, folder: Path = Path()) -> Occupant:
    occupant = parse_spec(spec, game, folder)
    if occupant.kind == "human":
        raise Mistake("a person cannot play rated matches")
    named = occupant.name or (occupant.value if occupant.kind in ("scripted", "image") else occupant.kind)
    (occupant,) = lineup.with_models([occupant], [model] if model and occupant.kind != "scripted" else [])
    return replace(occupant, name=named[:NAME_CAP])


def named_baseline(game: type[Game[Any]], name: str) -> Occupant:
    return replace(scripted(game, name), name=name)


def panel(game: type[Game[Any]]) -> list[Occupant | None]:
    return [named_baseline(game, name) for name in game.partners or [baselines_of(game.name).default]]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Entrant(_Table):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=NAME_CAP)]
    seat: str
    model: str | None = None


class _File(_Table):
    game: str
    seeds: int = Field(ge=1, le=MAX_SEEDS)
    seed: int | None = Field(None, ge=0, lt=2**SEED_BITS)
    format: Annotated[Literal["panel", "mixed"], BeforeValidator(lambda text: str(text).strip().lower())] = (
        "panel"
    )
    baselines: bool | None = None
    settings: dict[str, object] = {}
    entrant: list[_Entrant] = []


def read_league(path: Path) -> Entries:
    @contextlib.contextmanager
    def at(key: str) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            raise Mistake(f"in {path}: {key}: {mistake}") from None

    try:
        file = _File.model_validate(tomllib.loads(read_input(path, "league file")))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Mistake(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise Mistake(f"in {path}: {describe(error)}") from None
    with at("game"):
        game = find_game(file.game)
    with at("settings"):
        settings = rated_settings(game, file.settings, path.parent)
    mixed = file.format == "mixed"
    with at("baselines"):
        if mixed and file.baselines:
            raise Mistake("a mixed league has no reference rows; enter a baseline as scripted:NAME")
    names = [] if mixed or file.baselines is False else baselines_of(game.name).policies
    references = {name: named_baseline(game, name) for name in names}

    entrants: dict[str, Occupant] = {}
    for number, table in enumerate(file.entrant, 1):
        with at(f"entrant[{number}].seat"):
            occupant = replace(rated_occupant(table.seat, game, table.model, path.parent), name=table.name)
        with at(f"entrant[{number}].name"):
            if table.name in entrants or references.pop(table.name, occupant) != occupant:
                raise Mistake(f"{table.name!r} is taken, by another entrant or by a baseline")
        entrants[table.name] = occupant
    with at("entrant"):
        if len(entrants) + len(references) < 1 + mixed:
            raise Mistake(f"this league needs at least {1 + mixed} [[entrant]] tables")
    return Entries(
        game=game,
        settings=settings,
        seeds=file.seeds,
        seed=file.seed,
        entrants=list(entrants.values()),
        references=list(references.values()),
        partners=[] if mixed else panel(game),
    )
