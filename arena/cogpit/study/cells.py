"""Lays a study's factors out as cells, each with its settings and its players. Nothing is started or stored."""

import itertools
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from cogpit.listener import Listener
from cogpit.match.simulate import require_fit
from cogpit.players.kinds import PROMPT, SCRIPTED, ModelUse, SpecContext, kind_of
from cogpit.players.prompts import orders_in_file, refuse_file_name, within_cap
from cogpit.players.specs import ALL, Spec, require_role
from cogpit.runs.design import rated_occupant, rated_settings, with_model
from cogpit.store import Level
from cogpit.study.measures import Measures, read_measures
from cogpit.study.probing import PlannedCell, require_an_effect
from cogpit.study.study_file import (
    MODEL,
    MOST_CELLS,
    MOST_MATCHES,
    SeatTable,
    Setup,
    Source,
    StudyFile,
    choices_of,
)
from cogpit_baselines.registry import baselines_of
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake, read_input
from cogpit_referee.registry import find_game
from cogpit_referee.seats.seat import Occupant
from cogpit_referee.toml_files import at

LONGEST_RULES = 20_000

T = TypeVar("T")


class Layout(NamedTuple):
    """A parsed study file, with one cell for each combination of its factors' levels."""

    source: Source
    file: StudyFile
    game: type[Game[Any]]
    measures: Measures
    factors: dict[str, list[Level]]
    cells: list[PlannedCell]
    # The files of rules, of added orders and of measures that it names.
    inputs: frozenset[Path]


class _Change(NamedTuple):
    """A setup with its tables spread over the seats. Each list is in the order of the game's `role_names`."""

    settings: Mapping[str, Any]
    model: str | None
    # What it gives each seat by that seat's role, and what it gives the seats whose roles name no player.
    own: list[SeatTable]
    for_the_rest: list[SeatTable]
    added_orders: list[list[str]]

    def then(self, later: "_Change") -> "_Change":
        """Returns this change followed by a later one, which overrides only what it names."""
        return _Change(
            {**self.settings, **later.settings},
            later.model or self.model,
            list(map(SeatTable.under, self.own, later.own)),
            list(map(SeatTable.under, self.for_the_rest, later.for_the_rest)),
            [first + second for first, second in zip(self.added_orders, later.added_orders, strict=True)],
        )


def read_layout(source: Source, listener: Listener) -> Layout:
    file = source.validated()
    with at(source, "game"):
        game = find_game(file.game)
    with at(source, "seats"):
        base = _change_of(file, game, is_a_level=False)
    factors, changes = {}, {}
    for factor, given in file.factors.items():
        with at(source, f"factors.{factor}"):
            choices = choices_of(factor, given, game)
            factors[factor] = [option.level for option in choices]
            changes[factor] = {
                option.level.name: _change_of(option.change, game, is_a_level=True) for option in choices
            }
    with at(source, "factors"):
        _require_size(math.prod(map(len, factors.values())), file)
        _require_no_overlap(changes, game)
    builder, cells = _CellBuilder(SpecContext(game, source.folder, listener), base), []
    for chosen in itertools.product(*changes.values()):
        levels = dict(zip(factors, chosen, strict=True))
        with at(
            source, " and ".join(f"{factor} {level}" for factor, level in levels.items()) or "its only cell"
        ):
            cells.append(builder.cell(levels, [changes[factor][level] for factor, level in levels.items()]))
    with at(source, MODEL):
        builder.require_use_of(change.model for by_level in changes.values() for change in by_level.values())
    with at(source, "measure"):
        measures = read_measures(file.measure, game(0, cells[0].settings), source.folder)
    for factor, by_level in changes.items():
        (first, _), *later = by_level.items()
        for place, (level, change) in enumerate(later, 1):
            if change not in list(by_level.values())[:place]:  # a level that repeats another is a control
                with at(source, f"factors.{factor}"):
                    require_an_effect(game, cells, factor, first, level)
    return Layout(source, file, game, measures, factors, cells, frozenset([*builder.inputs, *measures.files]))


def _require_size(cells: int, file: StudyFile) -> None:
    matches = cells * file.seeds * file.repeats
    if cells > MOST_CELLS or matches > MOST_MATCHES:
        raise Mistake(
            f"these factors make {cells} cells and {matches} matches, "
            f"but a study may have at most {MOST_CELLS} cells and {MOST_MATCHES} matches"
        )


def _change_of(setup: Setup, game: type[Game[Any]], *, is_a_level: bool) -> _Change:
    roles, seats, added = game.role_names, _by_role(setup.seats, game), _by_role(setup.add_orders, game)
    by_role = {role: iter(_one_for_each(seats.get(role), roles.count(role), role)) for role in roles}
    own, rest = [next(by_role[role]) for role in roles], _one_for_each(seats.get(ALL), len(roles), ALL)
    if is_a_level:  # its `all`, if that names no player, changes the model or the rules of every seat
        own = [table if other.seat else other.under(table) for table, other in zip(own, rest, strict=True)]
        rest = [table if table.seat else SeatTable() for table in rest]
    added_orders = [[added[key] for key in (ALL, role) if key in added] for role in roles]
    return _Change(setup.settings, setup.model, own, rest, added_orders)


def _by_role(given: Mapping[str, T], game: type[Game[Any]]) -> dict[str, T]:
    """Returns the table with its keys spelled as the game spells its roles."""
    proper = {
        ALL if role.strip().lower() == ALL else require_role(game, role or " "): given[role] for role in given
    }
    if len(proper) < len(given):
        raise Mistake("a role is given twice")
    return proper


def _one_for_each(tables: list[SeatTable] | None, seats: int, role: str) -> list[SeatTable]:
    tables = tables or [SeatTable()]
    if len(tables) not in (1, seats):
        raise Mistake(
            f"the list for {role} has {len(tables)} players; give 1, or one for each seat ({seats})"
        )
    return tables * (seats // len(tables))


def _require_no_overlap(changes: Mapping[str, Mapping[str, _Change]], game: type[Game[Any]]) -> None:
    """Raises a Mistake if two factors set the same thing, since the later would hide the effect of the earlier."""
    owners: dict[tuple[str, int], str] = {}
    for factor, by_level in changes.items():
        for change in by_level.values():
            things = [(f"the setting {key}", 0) for key in change.settings] + [("the model", 0)] * bool(
                change.model
            )
            for place, role in enumerate(game.role_names):
                things += [(f"the {key} of {role}", place) for key in change.own[place].given]
                things += [(f"the {key} of {ALL}", place) for key in change.for_the_rest[place].given]
            for thing in things:
                if owners.setdefault(thing, factor) != factor:
                    raise Mistake(f"both {owners[thing]} and {factor} set {thing[0]}; make them one factor")


class _CellBuilder:
    """Builds a study's cells (combinations of factor levels). It parses each player specification only once."""

    def __init__(self, reading: SpecContext, base: _Change) -> None:
        self.inputs: set[Path] = set()
        self._reading = reading
        self._base = base
        self._by_spec: dict[Spec, Occupant] = {}
        # The model ids that some seat has got from the file's `model`, or from a level's.
        self._models_used: set[str | None] = set()

    def cell(self, levels: dict[str, str], changes: Sequence[_Change]) -> PlannedCell:
        game, setup = self._reading.game, self._base
        for change in changes:
            setup = setup.then(change)
        if "alias_draw" in setup.settings:
            raise Mistake("a study sets alias_draw itself, to the number of each repeat")
        settings = rated_settings(game, setup.settings, self._reading.folder)
        players = [self._player(place, setup) for place in range(len(game.role_names))]
        require_fit(players, game, settings)
        return PlannedCell(levels, settings, players)

    def require_use_of(self, models: Iterable[str | None]) -> None:
        if unused := sorted(filter(None, set(models) - self._models_used)):
            raise Mistake(
                f"no seat would use the model {unused[0]}, because each seat uses no model or names its own"
            )

    def _player(self, place: int, setup: _Change) -> Occupant:
        """Returns a seat's player: the one for its role, or else the one for `all`, or else the default baseline."""
        game, table = self._reading.game, setup.own[place]
        if table.seat is None:
            table = setup.for_the_rest[place].under(table)
        if table.seat is None and self._base.for_the_rest[place].under(self._base.own[place]).given:
            raise Mistake(
                f"the {game.role_names[place]} has `model` or `rules`, but no `seat` that says who plays it"
            )
        spec = SCRIPTED.prefix + baselines_of(game.name).default if table.seat is None else table.seat
        if spec not in self._by_spec:
            self._by_spec[spec] = rated_occupant(spec, None, self._reading)
        player = self._by_spec[spec]
        if kind_of(player).model_use is not ModelUse.NEVER and not table.model:
            self._models_used.add(setup.model)
        player = with_model(player, table.model or setup.model)
        if table.rules and player.kind != SCRIPTED.name:
            player = replace(player, rules=self._rules_in(table.rules))
        if kind_of(player) is PROMPT:
            orders = "\n\n".join(
                filter(None, [player.standing_orders, *map(self._text, setup.added_orders[place])])
            )
            player = replace(
                player, standing_orders=within_cap(orders, game, self._reading.listener, rated=True)
            )
        return player

    def _input(self, name: str) -> Path:
        self.inputs.add(path := self._reading.folder / os.path.expanduser(name))
        return path

    def _text(self, added: str) -> str:
        """Returns the orders to add, which are the text itself or, for "@FILE", that file's."""
        if added.startswith("@"):
            return orders_in_file(self._input(added[1:]), self._reading.listener, rated=True).strip()
        try:
            refuse_file_name(added, self._reading.folder)
        except Mistake:
            raise Mistake(
                f'add_orders would add just the words {added!r}; to add a file, write "@{added}"'
            ) from None
        if "\0" in added:
            raise Mistake("add_orders contains a NUL character")
        return added.strip()

    def _rules_in(self, name: str) -> str:
        path = self._input(name)
        if not 0 < len(rules := read_input(path, "rules file").strip()) <= LONGEST_RULES:
            raise Mistake(f"the rules file {path} must have 1 to {LONGEST_RULES} characters")
        return rules
