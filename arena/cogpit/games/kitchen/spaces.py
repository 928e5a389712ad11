"""Encodes Collaborative Cooking's views and actions as Gymnasium spaces, for reinforcement learning."""

from collections.abc import Iterable
from functools import lru_cache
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


@lru_cache(64)
def _empty_kitchen(floor: str) -> Array:
    """Returns the channels of the floor plan alone. It has a margin, so that any cog's window is a plain slice."""
    rows = floor.replace("@", ".").split("\n")
    whole = np.zeros((len(rows) + 2 * SIGHT, len(rows[0]) + 2 * SIGHT, WINDOW[2]), np.float32)
    for row, line in enumerate(rows):
        whole[SIGHT + row, range(SIGHT, SIGHT + len(line)), [_CELLS.index(cell) for cell in line]] = 1
    return whole


def _window(view: kitchen_pb2.View, empty: Array) -> Array:
    window = empty[view.row : view.row + WINDOW[0], view.column : view.column + WINDOW[1]].copy()
    top, left = view.row - SIGHT, view.column - SIGHT

    def in_sight(things: Iterable[Any]) -> list[tuple[Any, int, int]]:
        placed = [(thing, thing.row - top, thing.column - left) for thing in things]
        return [each for each in placed if 0 <= each[1] < WINDOW[0] and 0 <= each[2] < WINDOW[1]]

    cogs = in_sight([view, *(ally for ally in view.allies if not ally.age)])
    for _, row, column in cogs:
        window[row, column, _COG] = 1
    for thing, row, column in cogs + in_sight(view.counters):
        if thing.item:
            window[row, column, _ITEM + ITEMS.index(thing.item)] = 1
    for station, row, column in in_sight(view.stations):
        for item in station.items:
            window[row, column, _ITEM + ITEMS.index(item)] = 1
        window[row, column, _USES], window[row, column, _USES + 1] = station.uses, station.timer
        if station.phase in _PHASES:
            window[row, column, _PHASE + _PHASES.index(station.phase)] = 1
    return window


def _observe(view: kitchen_pb2.View) -> dict[str, Array]:
    empty, tick = _empty_kitchen(view.floor), view.tick
    height, width = empty.shape[0] - 2 * SIGHT, empty.shape[1] - 2 * SIGHT
    board = next((station for station in view.stations if station.name == BOARD), None)
    facts: list[float] = [view.slot == slot for slot in range(4)]
    facts += [tick, view.settings.ticks, view.dishes, view.row, view.column, height, width]
    facts += [board is not None, board.age if board else 0]
    tickets = [(ticket.recipe, ticket.last_tick - tick + 1) for ticket in view.tickets]
    for recipe in RECIPES:
        left = [ticks for wanted, ticks in tickets if wanted == recipe and ticks > 0]
        facts += [len(left), min(left) if left else 0]
    return {"window": _window(view, empty), "facts": np.array(facts, np.float32)}


SPACES = Spaces(
    observation_space=spaces.Dict({"window": amounts(*WINDOW), "facts": amounts(FACTS)}),
    action_space=spaces.Discrete(len(MOVES)),
    observe=_observe,
    act=lambda action: kitchen_pb2.Move(move=MOVES[int(action)]),
)
