"""`--dry-run`: the schedule, and what it is likely to cost."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cogpit.formatting import Grid, Report, dollars
from cogpit.league.entries import Entries
from cogpit.league.schedule import draw_up
from cogpit.matches.seat_kinds import ModelUse, kind_of
from cogpit.matches.simulate import rehearse
from cogpit_referee.gateway.models import Model, Tokens, model_table
from cogpit_referee.match import start_message
from cogpit_referee.seats.seat import Occupant

CHARACTERS_PER_TOKEN = 3
REPLY_TOKENS = 100
THINKING_TOKENS = 800


def _one_seat(entries: Entries) -> tuple[float, float]:
    """The calls that a prompt seat makes in a match, and the characters that they hold, from a rehearsal."""
    game = entries.sample_game()
    rules = [len(start_message(game, slot).rules) for slot in game.slots]
    sizes = [
        rules[slot] + len(game.prompt_text(game.view(slot)))
        for kind in rehearse(game)
        if kind.prompted
        for slot in game.due(kind)
    ]
    return len(sizes) / len(game.slots), sum(sizes) / len(game.slots)


def _cost(occupant: Occupant, calls: float, characters: float, table: Mapping[str, Model]) -> float | None:
    if kind_of(occupant).model_use is not ModelUse.ALWAYS:
        return 0.0
    model = table[occupant.model_id]
    thinks = model.options.get("thinking") != {"type": "disabled"}
    sent = (characters + calls * len(occupant.standing_orders)) / CHARACTERS_PER_TOKEN
    return model.cost(Tokens(round(sent), round(calls * (REPLY_TOKENS + THINKING_TOKENS * thinks))))


class Forecast(NamedTuple):
    matches: int
    # None if a model has no price.
    cost_usd: float | None
    report: Report


def forecast(entries: Entries) -> Forecast:
    schedule, occupants = draw_up(entries, {occupant: occupant.value for occupant in entries.everyone()})
    calls, characters = _one_seat(entries)
    table = model_table()
    costs = {key: _cost(occupant, calls, characters, table) for key, occupant in occupants.items()}

    def cost_of(lineups: Iterable[Sequence[str]]) -> float | None:
        seats = [costs[key] for lineup in lineups for key in lineup]
        return None if None in seats else schedule.seeds * sum(filter(None, seats))

    rows = []
    for row in schedule.rows:
        own = [lineup for lineup, cells in schedule.lineups.items() if cells[0].row is row]
        rows.append(
            [row.name, ", ".join(row.partners.values()), len(own) * schedule.seeds, dollars(cost_of(own))]
        )
    total = cost_of(schedule.lineups)
    report: list[Grid | str] = [
        f"{schedule.game}: on each of {schedule.seeds} seeds, a player takes every slot with every partner.",
        Grid(["player", "partners", "matches", "likely cost"], rows, right=["matches", "likely cost"]),
        f"{schedule.count()} matches, likely cost {dollars(total)}, with no retries and no caching.",
    ]
    if any(kind_of(occupant).model_use is ModelUse.ITS_CHOICE for occupant in occupants.values()):
        report.append("That leaves out any calls that custom players make. --max-spend covers those too.")
    return Forecast(schedule.count(), total, report)
