"""Reads a league file."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from cogpit.league.entries import (
    Entries,
    named_baseline,
    named_for_model,
    panel,
    rated_occupant,
    rated_settings,
    with_model,
)
from cogpit.limits import MAX_SEEDS
from cogpit.listener import Listener
from cogpit.matches.seat_kinds import ModelUse, Reading, kind_of
from cogpit_baselines.registry import baselines_of
from cogpit_referee.draws import SEED_BITS
from cogpit_referee.mistakes import Mistake, describe
from cogpit_referee.registry import find_game
from cogpit_referee.seats.seat import NAME_CAP, Occupant
from cogpit_referee.toml_files import read_toml


def _one_or_a_list(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(
            'give a model id, or a list of them, as in ["claude-haiku-5-5", "ollama:qwen3"]'
        ) from None


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Entrant(_Table):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=NAME_CAP)]
    seat: str
    model: Annotated[str | list[str] | None, WrapValidator(_one_or_a_list)] = None


class _File(_Table):
    game: str
    seeds: int = Field(ge=1, le=MAX_SEEDS)
    seed: int | None = Field(None, ge=0, lt=2**SEED_BITS)
    format: Annotated[Literal["panel", "mixed"], BeforeValidator(lambda text: str(text).strip().lower())] = (
        "panel"
    )
    baselines: bool | None = None
    reuse_players: bool = False
    settings: dict[str, object] = {}
    entrant: list[_Entrant] = []


def read_league(path: Path, listener: Listener) -> Entries:
    @contextlib.contextmanager
    def at(key: str) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            raise Mistake(f"in {path}: {key}: {mistake}") from None

    try:
        file = _File.model_validate(read_toml(path, "league file"))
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

    reading = Reading(game, path.parent, listener)
    entrants: dict[str, Occupant] = {}
    for number, table in enumerate(file.entrant, 1):
        with at(f"entrant[{number}].seat"):
            player = replace(rated_occupant(table.seat, None, reading), name=table.name)
        with at(f"entrant[{number}].model"):
            entered = _once_for_each(player, table.model)
        for occupant in entered:
            with at(f"entrant[{number}].name"):
                if occupant.name in entrants or references.pop(occupant.name, occupant) != occupant:
                    raise Mistake(f"{occupant.name!r} is taken, by another entrant or by a baseline")
            entrants[occupant.name] = occupant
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
        file=path,
        reuse_players=file.reuse_players,
    )


def _once_for_each(player: Occupant, model_ids: str | list[str] | None) -> list[Occupant]:
    """With a list, each is named for its model, so that a longer list renames nobody."""
    if not isinstance(model_ids, list):
        return [with_model(player, model_ids)]
    if kind_of(player).model_use is ModelUse.NEVER:
        raise Mistake(f"{player.name!r} consults no model, so it cannot be entered once for each")
    if not (model_ids and all(model_ids)):
        raise Mistake("the list must hold one model id or more, and no empty one")
    entered = [named_for_model(with_model(player, model_id)) for model_id in model_ids]
    if len({each.model for each in entered}) < len(entered):
        raise Mistake("the list names a model twice")
    return entered
