"""Encodes Collaborative Cooking's views and actions as Gymnasium spaces, for reinforcement learning."""

from typing import Any

import numpy as np
from gymnasium import spaces

from cogpit.training.spaces import Array, Spaces, amounts
from cogpit_proto.games.kitchen.constants import (
    BOARD,
    BURNED,
    COOKING,
    ITEMS,
    MOVES,
    READY,
    RECIPES,
    SIGHT,
    STATIONS,
)
from cogpit_proto.v1 import kitchen_pb2

_CELLS = ".#" + "".join(STATIONS)
_PHASES = (COOKING, READY, BURNED)
_ITEM, _COG = len(_CELLS) - 1, len(_CELLS) + len(ITEMS) - 1
# These are channels of the window. The channel between them holds a station's timer.
_USES, _PHASE = _COG + 1, _COG + 3
WINDOW = (2 * SIGHT + 1, 2 * SIGHT + 1, _PHASE + len(_PHASES))
FACTS = 13 + 2 * len(RECIPES)


def _observe(view: kitchen_pb2.View) -> dict[str, Array]:
    rows = view.floor.replace("@", ".").split("\n")
    # The array has a margin, so that the window is a plain slice wherever the cog stands.
    whole = np.zeros((len(rows) + 2 * SIGHT, len(rows[0]) + 2 * SIGHT, WINDOW[2]), np.float32)
    grid = whole[SIGHT:, SIGHT:]
    for row, line in enumerate(rows):
        grid[row, range(len(line)), [_CELLS.index(cell) for cell in line]] = 1
    cogs: list[Any] = [view, *(ally for ally in view.allies if not ally.age)]
    for cog in cogs:
        grid[cog.row, cog.column, _COG] = 1
    for thing in (*cogs, *view.counters):
        if thing.item:
            grid[thing.row, thing.column, _ITEM + ITEMS.index(thing.item)] = 1
    for station in view.stations:
        tile = grid[station.row, station.column]
        tile[[_ITEM + ITEMS.index(item) for item in station.items]] = 1
        tile[_USES:] = [station.uses, station.timer, *(station.phase == phase for phase in _PHASES)]

    board = next((station for station in view.stations if station.name == BOARD), None)
    facts: list[float] = [view.slot == slot for slot in range(4)]
    facts += [view.tick, view.settings.ticks, view.dishes, view.row, view.column, len(rows), len(rows[0])]
    facts += [board is not None, board.age if board else 0]
    for recipe in RECIPES:
        left = [
            ticket.last_tick - view.tick + 1
            for ticket in view.tickets
            if ticket.recipe == recipe and ticket.last_tick >= view.tick
        ]
        facts += [len(left), min(left, default=0)]
    window = whole[view.row : view.row + WINDOW[0], view.column : view.column + WINDOW[1]]
    return {"window": window.copy(), "facts": np.array(facts, np.float32)}


SPACES = Spaces(
    observation_space=spaces.Dict({"window": amounts(*WINDOW), "facts": amounts(FACTS)}),
    action_space=spaces.Discrete(len(MOVES)),
    observe=_observe,
    act=lambda action: kitchen_pb2.Move(move=MOVES[int(action)]),
)
