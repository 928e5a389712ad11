"""Chooses the seats of a study that `explain` looks at: those of one player, in one cell."""

from collections.abc import Mapping
from typing import NamedTuple

from cogpit.formatting import setting_as_text
from cogpit.listener import Listener
from cogpit.players.kinds import SCRIPTED
from cogpit.stats.standings import Score
from cogpit.stats.study import CellResult, RatedStudy
from cogpit.store import Cell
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
    """Returns the seats of that player or role in the cell with those levels. By default it is no baseline."""
    record, result = study.record, _cell_with(study, levels)
    roles, cell = record.roles[0], result.cell
    players = [record.players[key] for key in cell.lineup(roles)]
    options = list(dict.fromkeys([*(seated.name for seated in players), *roles]))
    if player is None:
        player = min(players, key=lambda seated: seated.kind == SCRIPTED.name).name
        listener.note(f"explaining {player}; --player chooses another player or a role: {', '.join(options)}")
    if not (wanted := player if player in options else choice(player, options)):
        raise Mistake(f"no player or role in that cell is named {player!r}; choose from {', '.join(options)}")
    seats = []
    for run in result.runs:
        roles = record.roles[run.seed_index]
        names = [record.players[key].name for key in cell.lineup(roles)]
        for slot, role in enumerate(roles):
            if wanted in (names[slot], role):
                others = " and ".join(sorted({name for other, name in enumerate(names) if other != slot}))
                seats.append((Score(run.seed_index, run.match, slot, others, role, 0, 0, ()), others))
    return ChosenSeats(cell, f"{wanted} (in {cell.title})", seats)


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
        raise Mistake(f"{study.folder} holds a study, which is explained one cell at a time; give {flags}")
    return found[0]
