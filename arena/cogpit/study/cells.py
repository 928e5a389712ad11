"""Lays a study's factors out as cells, each with its settings and its players. Nothing is started or stored."""

import itertools
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.listener import Listener
from cogpit.match.simulate import require_fit
from cogpit.players.kinds import SCRIPTED, ModelUse, SpecContext, kind_of
from cogpit.players.specs import ALL, require_role
from cogpit.runs.design import rated_occupant, rated_settings, with_model
from cogpit.stats.study import TEAM
from cogpit.store import Level
from cogpit.study.study_file import (
    MODEL,
    MOST_CELLS,
    MOST_MATCHES,
    SeatTable,
    Setup,
    StudyFile,
    choices_of,
    read_study_file,
)
from cogpit_baselines.registry import baselines_of
from cogpit_referee.game import Game, Settings
from cogpit_referee.mistakes import Mistake, read_input
from cogpit_referee.registry import find_game
from cogpit_referee.replies import choice
from cogpit_referee.seats.seat import Occupant
from cogpit_referee.toml_files import at

LONGEST_RULES = 20_000


class PlannedCell(NamedTuple):
    # By factor, the name of this cell's level.
    levels: dict[str, str]
    settings: Settings
    # By role, who plays it.
    players: dict[str, Occupant]


class Layout(NamedTuple):
    """A parsed study file, with one cell for each combination of its factors' levels."""

    file: StudyFile
    game: type[Game[Any]]
    measure: str
    factors: dict[str, list[Level]]
    cells: list[PlannedCell]
    # The files of rules that it names.
    inputs: frozenset[Path]


def read_layout(path: Path, listener: Listener) -> Layout:
    file = read_study_file(path)
    with at(path, "game"):
        game = find_game(file.game)
    with at(path, "seats"):
        setup = _with_proper_roles(file, game)
    factors = {}
    for factor, given in file.factors.items():
        with at(path, f"factors.{factor}"):
            choices = choices_of(factor, given, game)
            factors[factor] = [
                option._replace(change=_with_proper_roles(option.change, game)) for option in choices
            ]
    with at(path, "factors"):
        _require_size(math.prod(map(len, factors.values())), file)
        _require_no_overlap(
            {factor: [option.change for option in choices] for factor, choices in factors.items()}
        )
    builder, cells = _CellBuilder(SpecContext(game, path.parent, listener)), []
    for chosen in itertools.product(*factors.values()):
        levels = {factor: option.level.name for factor, option in zip(factors, chosen, strict=True)}
        place = " and ".join(f"{factor} {level}" for factor, level in levels.items())
        with at(path, place or "its only cell"):
            cells.append(builder.cell(levels, _merged([setup, *(option.change for option in chosen)])))
    with at(path, MODEL):
        builder.require_use_of(option.change.model for choices in factors.values() for option in choices)
    with at(path, "measure"):
        measure = _measure(file.measure, game(0, cells[0].settings))
    levels_by_factor = {factor: [option.level for option in choices] for factor, choices in factors.items()}
    return Layout(
        file=file,
        game=game,
        measure=measure,
        factors=levels_by_factor,
        cells=cells,
        inputs=frozenset(builder.inputs),
    )


def _require_size(cells: int, file: StudyFile) -> None:
    matches = cells * file.seeds * file.repeats
    if cells > MOST_CELLS or matches > MOST_MATCHES:
        raise Mistake(
            f"they make {cells} cells and {matches} matches, and a study may have {MOST_CELLS} and {MOST_MATCHES}"
        )


def _with_proper_roles(setup: Setup, game: type[Game[Any]]) -> Setup:
    seats = {
        ALL if role.strip().lower() == ALL else require_role(game, role or " "): table
        for role, table in setup.seats.items()
    }
    if len(seats) < len(setup.seats):
        raise Mistake("a role is given twice")
    return Setup(settings=setup.settings, seats=seats, model=setup.model)


def _require_no_overlap(changes: Mapping[str, Sequence[Setup]]) -> None:
    """Raises a Mistake if two factors set the same thing, since the later would hide the effect of the earlier."""
    owners: dict[str, str] = {}
    for factor, setups in changes.items():
        for what in (what for setup in setups for what in _things_set_by(setup)):
            if owners.setdefault(what, factor) != factor:
                raise Mistake(f"both {owners[what]} and {factor} set {what}; make them one factor")


def _things_set_by(setup: Setup) -> list[str]:
    of_seats = (
        f"the {key} of {role}" for role, table in setup.seats.items() for key in table.model_fields_set
    )
    return [
        *(f"the setting {key}" for key in setup.settings),
        *of_seats,
        *(["the model"] if setup.model else []),
    ]


def _merged(setups: Sequence[Setup]) -> Setup:
    """Merges the setups in order. A later one overrides only the settings, seats and model that it names."""
    merged = Setup()
    for setup in setups:
        merged.settings |= setup.settings
        merged.model = setup.model or merged.model
        for role, table in setup.seats.items():
            merged.seats[role] = _overridden(merged.seats.get(role, SeatTable()), table)
    return merged


def _overridden(under: SeatTable, table: SeatTable) -> SeatTable:
    return under.model_copy(update=table.model_dump(exclude_none=True))


def _measure(given: str, game: Game[Any]) -> str:
    figures = [name for name, value in game.summary().items() if isinstance(value, int | float)]
    options = [TEAM, *dict.fromkeys(game.role_names), *figures]
    if not (measure := choice(given, options)):
        raise Mistake(f"unknown measure {given!r}; choose from {', '.join(options)}")
    return measure


class _CellBuilder:
    """Builds a study's cells (combinations of factor levels). It parses each player specification only once."""

    def __init__(self, reading: SpecContext) -> None:
        self.inputs: set[Path] = set()
        self._reading = reading
        self._by_spec: dict[str, Occupant] = {}
        # The model ids that some seat has got from the file's `model`, or from a level's.
        self._models_used: set[str | None] = set()

    def cell(self, levels: dict[str, str], setup: Setup) -> PlannedCell:
        game = self._reading.game
        if "alias_draw" in setup.settings:
            raise Mistake("a study sets alias_draw itself, to the number of each repeat")
        settings = rated_settings(game, setup.settings, self._reading.folder)
        players = {role: self._player(role, setup) for role in game.role_names}
        require_fit(players.values(), game, settings)
        return PlannedCell(levels, settings, players)

    def require_use_of(self, models: Iterable[str | None]) -> None:
        if unused := sorted(filter(None, set(models) - self._models_used)):
            raise Mistake(
                f"no seat would play on {unused[0]}: each consults no model, or names one of its own"
            )

    def _player(self, role: str, setup: Setup) -> Occupant:
        """Returns the role's player: the one named for it, or else the one for `all`, or else the default baseline."""
        table = setup.seats.get(role, SeatTable())
        if table.seat is None:
            table = _overridden(setup.seats.get(ALL, SeatTable()), table)
        spec = table.seat
        if spec is None:
            spec = SCRIPTED.prefix + baselines_of(self._reading.game.name).default
        if spec not in self._by_spec:
            self._by_spec[spec] = rated_occupant(spec, None, self._reading)
        player = self._by_spec[spec]
        if table.seat is None and (table.model or table.rules):
            raise Mistake(f"the {role} has a model or rules, and no seat")
        if kind_of(player).model_use is not ModelUse.NEVER and not table.model:
            self._models_used.add(setup.model)
        player = with_model(player, table.model or setup.model)
        if table.rules and player.kind != SCRIPTED.name:
            return replace(player, rules=self._rules_in(table.rules))
        return player

    def _rules_in(self, name: str) -> str:
        path = self._reading.folder / os.path.expanduser(name)
        self.inputs.add(path)
        if not 0 < len(rules := read_input(path, "rules file").strip()) <= LONGEST_RULES:
            raise Mistake(f"the rules file {path} must have 1 to {LONGEST_RULES} characters")
        return rules
