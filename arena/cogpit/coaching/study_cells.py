"""Chooses the seats of a study that `explain` looks at: those of one player, in one cell."""

from collections.abc import Mapping
from typing import NamedTuple

from cogpit.formatting import setting_as_text
from cogpit.listener import Listener
from cogpit.players.kinds import SCRIPTED
from cogpit.stats.standings import Score
from cogpit.stats.study import CellResult, RatedStudy
from cogpit.store import Cell, PublicPlayer
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replies import choice


class ChosenSeats(NamedTuple):
    cell: Cell
    # What a report calls the player.
    name: str
    # Each of its seats, with the names of the other players there. Only the fields that say where it is are set.
    seats: list[tuple[Score, str]]


def seats_in(
    study: RatedStudy, levels: Mapping[str, object], player: str | None, listener: Listener
) -> ChosenSeats:
    """Returns the seats of that player or role in the cell with those levels. By default it avoids baselines."""
    record, result = study.record, _cell_with(study, levels)
    roles, cell = record.roles[0], result.cell
    name_of = _names_in({key: record.players[key] for key in cell.lineup(roles)})
    options = list(dict.fromkeys([*name_of.values(), *roles]))
    if player is None:
        player = name_of[min(name_of, key=lambda key: record.players[key].kind == SCRIPTED.name)]
        listener.note(
            f"explaining {player}. --player can choose another player or a role from these: {', '.join(options)}"
        )
    if not (wanted := player if player in options else choice(player, options)):
        raise Mistake(f"no player or role in that cell is named {player!r}; choose from {', '.join(options)}")
    seats = []
    for run in result.runs:
        roles = record.roles[run.seed_index]
        names = [name_of[key] for key in cell.lineup(roles)]
        slots = [slot for slot, role in enumerate(roles) if wanted in (names[slot], role)]
        others = (
            " and ".join(sorted({name for slot, name in enumerate(names) if slot not in slots})) or wanted
        )
        seats += [
            (Score(run.seed_index, run.match, slot, others, roles[slot], 0, 0, ()), others) for slot in slots
        ]
    return ChosenSeats(cell, f"{wanted} (in {cell.title})", seats)


def _names_in(players: Mapping[str, PublicPlayer]) -> dict[str, str]:
    """Returns each player's name by its key. Different prompts with one name get the numbers that the Method gives."""
    names = [name for name, _ in {(player.name, player.orders_number) for player in players.values()}]
    return {
        key: player.name + f" {player.orders_number}" * (names.count(player.name) > 1)
        for key, player in players.items()
    }


def _cell_with(study: RatedStudy, levels: Mapping[str, object]) -> CellResult:
    factors, wanted = study.record.factors, {}
    for given, level in levels.items():
        if not (factor := given if given in factors else choice(given, factors)):
            raise Mistake(f"the study has no factor {given!r}; choose from {', '.join(factors) or 'none'}")
        names, text = [known.name for known in factors[factor]], setting_as_text(level)
        by_value = (known.name for known in factors[factor] if known.value == level)
        if not (name := text if text in names else next(by_value, None) or choice(text, names)):
            raise Mistake(f"the factor {factor} has no level {text!r}; choose from {', '.join(names)}")
        wanted[factor] = name
    found = [result for result in study.cells if wanted.items() <= result.cell.levels.items()]
    if len(found) > 1:
        open_factors = [factor for factor in factors if factor not in wanted and factors[factor][1:]]
        flags = " ".join(
            f"--cell {factor}={'|'.join(known.name for known in factors[factor])}" for factor in open_factors
        )
        raise Mistake(f"{study.folder} is a study, which is explained one cell at a time; give {flags}")
    return found[0]
