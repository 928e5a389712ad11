"""Reads a league file."""

import contextlib
import math
import unicodedata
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
    named_for_model,
    rated_occupant,
    rated_settings,
    with_model,
)
from cogpit.league.panels import panel_of
from cogpit.limits import DEFAULT_MAX_FALLBACKS, MAX_SEEDS
from cogpit.listener import Listener
from cogpit.matches.seat_kinds import ModelUse, Reading, kind_of
from cogpit_baselines.registry import baselines_of
from cogpit_referee.allowance import Allowance
from cogpit_referee.draws import SEED_BITS
from cogpit_referee.mistakes import Mistake, describe
from cogpit_referee.registry import find_game
from cogpit_referee.seats.seat import NAME_CAP, Occupant
from cogpit_referee.toml_files import read_toml

_ANY_CASE = BeforeValidator(lambda text: str(text).strip().lower())
_BASELINE_MARK = " (baseline)"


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
    title: str = Field("", max_length=200)
    game: str
    seeds: int = Field(ge=1, le=MAX_SEEDS)
    seed: int | None = Field(None, ge=0, lt=2**SEED_BITS)
    format: Annotated[Literal["panel", "mixed"], _ANY_CASE] = "panel"
    panel: Annotated[Literal["classic", "wide"], _ANY_CASE] = "classic"
    rank_by: Annotated[Literal["own", "team"], _ANY_CASE] = "own"
    max_fallbacks: float = Field(DEFAULT_MAX_FALLBACKS, ge=0, le=1)
    seconds_per_match: float = Field(math.inf, gt=0)
    dollars_per_match: float = Field(math.inf, gt=0)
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
    with at("panel"):
        panel = panel_of(game, file.panel)
    with at("settings"):
        settings = rated_settings(game, {**panel.settings, **file.settings}, path.parent)
    mixed = file.format == "mixed"
    rated_baselines = not mixed if file.baselines is None else file.baselines
    references = panel.references if rated_baselines else []
    # Only the classic rows keep their names to themselves, so that a new baseline takes no entrant's.
    reserved = {each.name: each for each in panel_of(game).references} if rated_baselines else {}

    reading = Reading(game, path.parent, listener)
    entrants: dict[str, Occupant] = {}
    for number, table in enumerate(file.entrant, 1):
        with at(f"entrant[{number}].seat"):
            player = replace(rated_occupant(table.seat, None, reading), name=table.name)
        with at(f"entrant[{number}].model"):
            entered = _once_for_each(player, table.model)
        for occupant in entered:
            with at(f"entrant[{number}].name"):
                if occupant.name in entrants or reserved.get(occupant.name, occupant) != occupant:
                    raise Mistake(f"{occupant.name!r} is taken, by another entrant or by a baseline")
                _require_no_disguise(occupant.name, game.name)
            entrants[occupant.name] = occupant
    references = [each for each in references if each not in entrants.values()]
    with at("entrant"):
        if len(entrants) < 2 * mixed or not (entrants or references):
            raise Mistake(f"this league needs at least {1 + mixed} [[entrant]] tables")

    def apart(baseline: Occupant) -> Occupant:
        """One whose name an entrant has taken is marked as the baseline."""
        taken = entrants.get(baseline.name, baseline) != baseline
        return replace(baseline, name=baseline.name + _BASELINE_MARK * taken)

    return Entries(
        game=game,
        settings=settings,
        seeds=file.seeds,
        seed=file.seed,
        entrants=list(entrants.values()),
        references=list(map(apart, references)),
        partners=list(map(apart, panel.partners)),
        title=file.title.strip() or path.stem,
        mixed=mixed,
        panel=file.panel,
        rank_by=file.rank_by,
        max_fallbacks=file.max_fallbacks,
        allowance=Allowance(file.seconds_per_match, file.dollars_per_match),
        file=path,
        reuse_players=file.reuse_players,
    )


def _require_no_disguise(name: str, game: str) -> None:
    """Letters of another script can still look alike, so the standings mark a baseline in a column of its own."""

    def letters(text: str) -> str:
        return "".join(filter(str.isalpha, unicodedata.normalize("NFKC", text).casefold()))

    is_marked = not name[-1].isalnum()
    if is_marked and letters(name) in {
        letters(each + _BASELINE_MARK) for each in baselines_of(game).policies
    }:
        raise Mistake(f"{name!r} would pass for a baseline; choose another name")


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
