"""The variables with which `docker compose up` and `make play` describe a match."""

import os
import shlex
from collections.abc import Collection
from dataclasses import replace

from cogpit.limits import DEFAULT_GAME
from cogpit.matches.seat_kinds import IMAGE, PROMPT, SCRIPTED, Reading
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import Occupant

SEATS = range(5)


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def play_arguments() -> list[str]:
    try:
        further = shlex.split(variable("PLAY_ARGS"))
    except ValueError as error:
        raise Mistake(f"cannot read PLAY_ARGS: {error}") from None
    seed = [f"--seed={variable('SEED')}"] if variable("SEED") else []
    return ["play", variable("GAME") or DEFAULT_GAME, *seed, *further]


def seat_variables(slot: int) -> dict[str, str]:
    """Of PROMPT, SCRIPTED and IMAGE, the name of each variable that is set for this slot."""
    names = {what: f"SEAT{slot}_{what}" for what in ("PROMPT", "SCRIPTED", "IMAGE")}
    if slot == 0:
        names |= {what: f"PLAYER_{what}" for what in ("PROMPT", "SCRIPTED") if not variable(names[what])}
    return {what: name for what, name in names.items() if variable(name)}


def remaining_occupants(taken: Collection[int], reading: Reading) -> dict[int, Occupant]:
    """By slot, those that the variables put in the slots that are not taken."""
    game, occupants = reading.game, {}
    for slot in SEATS:
        names = seat_variables(slot)
        if "PROMPT" in names and "SCRIPTED" in names:
            raise Mistake(f"both {names['PROMPT']} and {names['SCRIPTED']} are set; unset one")
        values = {what: variable(name) for what, name in names.items()}
        if slot in taken or slot >= len(game.role_names):
            for name in names.values():
                why = (
                    "--seat or --as fills that slot"
                    if slot in taken
                    else f"{game.name} has {len(game.role_names)} seats"
                )
                raise Mistake(f"too many seats: {name} is set, but {why}")
        elif "IMAGE" in values:
            orders = PROMPT.with_orders(values.get("PROMPT", ""), reading)
            occupants[slot] = replace(orders, kind=IMAGE.name, value=values["IMAGE"])
        elif "PROMPT" in values:
            occupants[slot] = PROMPT.with_orders(values["PROMPT"], reading)
        else:
            occupants[slot] = SCRIPTED.read(values.get("SCRIPTED", ""), reading)
    return occupants
