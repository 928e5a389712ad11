"""`--dry-run`: the schedule, and what it is likely to cost."""

import json
from collections.abc import Mapping

from cogpit.league.entries import Entries
from cogpit.league.schedule import draw_up
from cogpit.stepping import rehearse
from cogpit.terminal import dollars, print_table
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
    if occupant.kind != "prompt":
        return 0.0
    model = table[occupant.model_id]
    thinks = model.options.get("thinking") != {"type": "disabled"}
    sent = (characters + calls * len(occupant.standing_orders)) / CHARACTERS_PER_TOKEN
    return model.cost(Tokens(round(sent), round(calls * (REPLY_TOKENS + THINKING_TOKENS * thinks))))


def _sum(costs: list[float | None], times: int) -> float | None:
    return None if None in costs else times * sum(filter(None, costs))


def dry_run(entries: Entries, *, as_json: bool) -> None:
    schedule, occupants = draw_up(entries, image_id=str)
    calls, characters = _one_seat(entries)
    table = model_table()
    costs = {key: _cost(occupant, calls, characters, table) for key, occupant in occupants.items()}
    one_seed = list(schedule.model_copy(update={"seeds": 1}).matches())
    matches = len(one_seed) * schedule.seeds
    total = _sum([costs[key] for cell in one_seed for key in cell.lineup], schedule.seeds)
    if as_json:
        print(json.dumps({"matches": matches, "cost_usd": total}))
        return
    rows = []
    for row in schedule.rows:
        own = [cell for cell in one_seed if cell.row is row]
        cost = _sum([costs[key] for cell in own for key in cell.lineup], schedule.seeds)
        rows.append([row.name, ", ".join(row.partners.values()), len(own) * schedule.seeds, dollars(cost)])
    print(
        f"{schedule.game}: on each of {schedule.seeds} seeds, a player takes every slot with every partner."
    )
    print_table(["player", "partners", "matches", "likely cost"], rows, right=["matches", "likely cost"])
    print(f"{matches} matches, likely cost {dollars(total)}, with no retries and no caching.")
    if any(occupant.kind not in ("scripted", "prompt") for occupant in occupants.values()):
        print("That leaves out any calls that custom players make. --max-spend covers those too.")
