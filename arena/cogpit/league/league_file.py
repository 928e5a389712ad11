"""Reads a league file."""

import math
import os
import unicodedata
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from cogpit.league.design import LeagueDesign, Serving, named_for_model
from cogpit.league.panels import panel_of
from cogpit.limits import DEFAULT_BASE_IMAGES, DEFAULT_MAX_FALLBACKS, DEFAULT_UPLOADS_PER_DAY, MAX_SEEDS
from cogpit.listener import Listener
from cogpit.match.simulate import require_fit
from cogpit.players.kinds import PROMPT, ModelUse, SpecContext, kind_of
from cogpit.players.specs import is_trusted, require_roles
from cogpit.runs.design import rated_occupant, rated_settings, with_model
from cogpit.runs.folder import Kind
from cogpit.store import BASELINE_SUFFIX
from cogpit_baselines.registry import baselines_of
from cogpit_referee.clock import Allowance
from cogpit_referee.draws import SEED_BITS
from cogpit_referee.mistakes import Mistake, describe, read_input
from cogpit_referee.registry import find_game
from cogpit_referee.seats.seat import NAME_CAP, Occupant
from cogpit_referee.toml_files import StrictTable, at, read_toml

ABOUT_CAP = 20_000
_ANY_CASE = BeforeValidator(lambda text: str(text).strip().lower())


def _one_or_a_list(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(
            'give a model id, or a list of them, as in ["claude-haiku-5-5", "ollama:qwen3"]'
        ) from None


def _date_and_time(value: object) -> datetime:
    """Returns the datetime, in local time if it has no offset. Raises ValueError for other types or absurd years."""
    if not (isinstance(value, datetime) and 2000 <= value.year <= 9000):
        raise ValueError("give a date and a time, with no quotes, as in 2030-06-30T18:00:00+02:00")
    return value if value.tzinfo else value.astimezone()


class _Entrant(StrictTable):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=NAME_CAP)]
    seat: str
    model: Annotated[str | list[str] | None, WrapValidator(_one_or_a_list)] = None


class _File(StrictTable):
    title: str = Field("", max_length=200)
    game: str
    seeds: int = Field(ge=1, le=MAX_SEEDS)
    seed: int | None = Field(None, ge=0, lt=2**SEED_BITS)
    format: Annotated[Literal["panel", "mixed"], _ANY_CASE] = "panel"
    panel: Annotated[Literal["classic", "wide", "talk"], _ANY_CASE] = "classic"
    rank_by: Annotated[Literal["own", "team"], _ANY_CASE] = "own"
    roles: list[str] | str = []
    max_fallbacks: float = Field(DEFAULT_MAX_FALLBACKS, ge=0, le=1)
    seconds_per_match: float = Field(math.inf, gt=0)
    dollars_per_match: float = Field(math.inf, gt=0)
    baselines: bool | None = None
    reuse_players: bool = False
    submissions: str | None = Field(None, min_length=1, pattern="^[^\\x00]*$")
    model: str | None = None
    base_images: (
        list[Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[!-~]+$")]] | None
    ) = None
    build_network: bool = False
    deadline: Annotated[datetime | None, BeforeValidator(_date_and_time)] = None
    uploads_per_day: int = Field(DEFAULT_UPLOADS_PER_DAY, ge=1)
    dollars_per_entrant: float | None = Field(None, ge=0, allow_inf_nan=False)
    about: str | None = Field(None, min_length=1, pattern="^[^\\x00]*$")
    settings: dict[str, object] = {}
    entrant: list[_Entrant] = []


def read_league(path: Path, listener: Listener) -> LeagueDesign:
    try:
        file = _File.model_validate(read_toml(path, "league file"))
    except ValidationError as error:
        raise Mistake(f"in {path}: {describe(error)}") from None
    with at(path, "game"):
        game = find_game(file.game)
    with at(path, "panel"):
        panel = panel_of(game, file.panel)
    with at(path, "settings"):
        settings = rated_settings(game, {**panel.settings, **file.settings}, path.parent)
    with at(path, "roles"):
        roles = require_roles(game, [file.roles] if isinstance(file.roles, str) else file.roles)
    with at(path, "about"):
        about = (
            read_input(path.parent / os.path.expanduser(file.about), "text file").strip()
            if file.about
            else ""
        )
        if len(about) > ABOUT_CAP:
            raise Mistake(f"{file.about} is over the limit of {ABOUT_CAP} characters")
    mixed = file.format == "mixed"
    rated_baselines = not mixed if file.baselines is None else file.baselines
    design = LeagueDesign(
        kind=Kind.LEAGUE,
        game=game,
        settings=settings,
        seeds=file.seeds,
        seed=file.seed,
        entrants=[],
        references=panel.references if rated_baselines else [],
        partners=list(panel.partners),
        mixed=mixed,
        title=file.title.strip() or path.stem,
        panel=file.panel,
        rank_by=file.rank_by,
        roles=roles,
        max_fallbacks=file.max_fallbacks,
        allowance=Allowance(file.seconds_per_match, file.dollars_per_match),
        serving=Serving(file.deadline, file.uploads_per_day, file.dollars_per_entrant, about),
        file=path,
        submissions=None if file.submissions is None else path.parent / os.path.expanduser(file.submissions),
        submissions_model=file.model,
        base_images=DEFAULT_BASE_IMAGES if file.base_images is None else file.base_images,
        build_network=file.build_network,
        reuse_players=file.reuse_players,
    )
    with at(path, "model"):
        if file.model is not None and not design.submissions:
            raise Mistake(
                "this key applies only to a league with `submissions`. "
                "To choose an entrant's model, write `model` in its [[entrant]] table"
            )
        with_model(Occupant(PROMPT.name), file.model)
    reading = SpecContext(game, path.parent, listener)
    for number, table in enumerate(file.entrant, 1):
        with at(path, f"entrant[{number}].seat"):
            if design.submissions and is_trusted(table.seat):
                raise Mistake(
                    "a python: player runs inside Cogpit's process, so a league with `submissions` cannot have one"
                )
            player = replace(rated_occupant(table.seat, None, reading), name=table.name)
            require_fit([player], game, settings)
        with at(path, f"entrant[{number}].model"):
            entered = _with_each_model(player, table.model)
        for occupant in entered:
            with at(path, f"entrant[{number}].name"):
                require_free_name(design, occupant.name, occupant)
            design.entrants.append(occupant)
    if design.submissions:
        return design
    with at(path, "entrant"):
        least = 2 if mixed else 1
        if len(design.entrants) < least and (mixed or not design.references):
            raise Mistake(f"this league needs at least {least} [[entrant]] tables")
    return with_entrants(design, design.entrants)


def require_free_name(design: LeagueDesign, name: str, player: Occupant | None = None) -> None:
    """Raises a Mistake if an entrant has that name, or if it imitates a baseline's name with its suffix.

    If the league rates baselines, the names of the "classic" ones are taken too, unless `player` is that baseline.
    """
    classic = panel_of(design.game).references if design.references else []
    if name in [entrant.name for entrant in design.entrants] + [
        reference.name for reference in classic if reference != player
    ]:
        raise Mistake(f"{name!r} is taken by another entrant or by a baseline")
    _require_no_disguise(name, design.game.name)


def with_entrants(design: LeagueDesign, entrants: list[Occupant]) -> LeagueDesign:
    """Returns the design with these entrants. A baseline is not rated twice, and gets a suffix if its name is taken."""
    by_name = {entrant.name: entrant for entrant in entrants}

    def apart(baseline: Occupant) -> Occupant:
        taken = by_name.get(baseline.name, baseline) != baseline
        return replace(baseline, name=baseline.name + BASELINE_SUFFIX) if taken else baseline

    return replace(
        design,
        entrants=entrants,
        references=[apart(reference) for reference in design.references if reference not in entrants],
        partners=[partner and apart(partner) for partner in design.partners],
    )


def _require_no_disguise(name: str, game: str) -> None:
    """Raises a Mistake if the name looks like "NAME (baseline)" for one of the game's baselines."""

    # Some look-alike names pass this check, so the standings also have a column that says who is a baseline.
    def letters(text: str) -> str:
        return "".join(filter(str.isalpha, unicodedata.normalize("NFKC", text).casefold()))

    ends_in_a_symbol = not name[-1].isalnum()
    if ends_in_a_symbol and letters(name) in {
        letters(baseline + BASELINE_SUFFIX) for baseline in baselines_of(game).policies
    }:
        raise Mistake(f"{name!r} looks like the name of a baseline; choose another name")


def _with_each_model(player: Occupant, model_ids: str | list[str] | None) -> list[Occupant]:
    """Returns the player once for each model id. Only a list, even of one, puts the model's id in each name."""
    if not isinstance(model_ids, list):
        return [with_model(player, model_ids)]
    if kind_of(player).model_use is ModelUse.NEVER:
        raise Mistake(f"{player.name!r} uses no model, so it cannot have a list of models")
    if not (model_ids and all(model_ids)):
        raise Mistake("the list must contain at least one model id, and no id may be empty")
    entered = [named_for_model(with_model(player, model_id)) for model_id in model_ids]
    if len({occupant.model for occupant in entered}) < len(entered):
        raise Mistake("the list names a model twice")
    return entered
