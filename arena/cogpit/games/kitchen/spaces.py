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
    COGS,
    COOKING,
    ITEMS,
    MOVES,
    READY,
    RECIPES,
    SIGHT,
    STATIONS,
)
from cogpit_proto.v1 import kitchen_pb2
from cogpit_referee.games.kitchen.game import CollabCooking

_CELLS = ".#" + "".join(STATIONS)
_PHASES = (COOKING, READY, BURNED)
_ITEM, _COG = len(_CELLS) - 1, len(_CELLS) + len(ITEMS) - 1
# These are channels of the window. The channel between them holds a station's timer.
_USES, _PHASE = _COG + 1, _COG + 3
WINDOW = (2 * SIGHT + 1, 2 * SIGHT + 1, _PHASE + len(_PHASES))
FACTS = 13 + 2 * len(RECIPES)
_ITEM_CHANNELS = {item: channel for channel, item in enumerate(ITEMS, _ITEM)}
_ONE_HOT = np.eye(COGS, dtype=int).tolist()

# A row and a column, with the item that is held there, or with the state of the station that is there.
_Held = tuple[int, int, str]
_Placed = tuple[int, int, Any]


@lru_cache(64)
def _empty_kitchen(floor: str) -> Array:
    """Returns the channels of the floor plan alone. It has a margin, so that any cog's window is a plain slice."""
    rows = floor.replace("@", ".").split("\n")
    whole = np.zeros((len(rows) + 2 * SIGHT, len(rows[0]) + 2 * SIGHT, WINDOW[2]), np.float32)
    for row, line in enumerate(rows):
        whole[SIGHT + row, range(SIGHT, SIGHT + len(line)), [_CELLS.index(cell) for cell in line]] = 1
    return whole


def _drawn(
    floor: str, cogs: Iterable[_Held], counters: Iterable[_Held], stations: Iterable[_Placed]
) -> Array:
    """Returns the whole kitchen, with its margin and with those things in it."""
    whole = _empty_kitchen(floor).copy()
    inside = whole[SIGHT:, SIGHT:]
    for row, column, item in cogs:
        inside[row, column, _COG] = 1
        if item:
            inside[row, column, _ITEM_CHANNELS[item]] = 1
    for row, column, item in counters:
        inside[row, column, _ITEM_CHANNELS[item]] = 1
    for row, column, station in stations:
        for item in station.items:
            inside[row, column, _ITEM_CHANNELS[item]] = 1
        inside[row, column, _USES], inside[row, column, _USES + 1] = station.uses, station.timer
        if station.phase in _PHASES:
            inside[row, column, _PHASE + _PHASES.index(station.phase)] = 1
    return whole


@lru_cache(64)
def _ticket_facts(tickets: tuple[tuple[str, int], ...], tick: int) -> list[int]:
    """Returns, for each recipe, how many of those tickets are still open and the least time that one has left."""
    facts = []
    for recipe in RECIPES:
        left = [
            last_tick - tick + 1 for wanted, last_tick in tickets if wanted == recipe and last_tick >= tick
        ]
        facts += [len(left), min(left, default=0)]
    return facts


def _observation(
    whole: Array,
    slot: int,
    place: tuple[int, int],
    clock: tuple[int, int, int],
    board_age: int | None,
    tickets: tuple[tuple[str, int], ...],
) -> dict[str, Array]:
    """Returns what the cog at that row and column observes. `clock` has the tick, the ticks in all and the dishes."""
    (row, column), (height, width, _) = place, whole.shape
    facts = [*_ONE_HOT[slot], *clock, row, column, height - 2 * SIGHT, width - 2 * SIGHT]
    facts += 0 if board_age is None else 1, board_age or 0, *_ticket_facts(tickets, clock[0])
    window = whole[row : row + WINDOW[0], column : column + WINDOW[1]].copy()
    return {"window": window, "facts": np.array(facts, np.float32)}


def _observe(view: kitchen_pb2.View) -> dict[str, Array]:
    cogs: list[Any] = [view, *(ally for ally in view.allies if not ally.age)]
    whole = _drawn(
        view.floor,
        [(cog.row, cog.column, cog.item) for cog in cogs],
        [(counter.row, counter.column, counter.item) for counter in view.counters],
        [(station.row, station.column, station) for station in view.stations],
    )
    board_age = next((station.age for station in view.stations if station.name == BOARD), None)
    tickets = tuple((ticket.recipe, ticket.last_tick) for ticket in view.tickets)
    clock = view.tick, view.settings.ticks, view.dishes
    return _observation(whole, view.slot, (view.row, view.column), clock, board_age, tickets)


def _observe_all(game: CollabCooking) -> list[dict[str, Array]]:
    """Draws the kitchen once for all four cogs. A cog's window is just the part of it that the cog can see."""
    kitchen, width, tiles = game.kitchen, game.kitchen.layout.width, game.kitchen.layout.stations
    places = [divmod(tile, width) for tile in kitchen.tiles]
    whole = _drawn(
        game.settings.floor,
        [(*place, item) for place, item in zip(places, kitchen.hands, strict=False)],
        [(tile // width, tile % width, item) for tile, item in kitchen.counters.items()],
        [(*divmod(tiles[name], width), state) for name, state in kitchen.stations.items() if state.items],
    )
    clock, observations = (kitchen.tick + 1, kitchen.ticks, sum(kitchen.deliveries)), []
    for slot, place in enumerate(places):
        seen_at, tickets = game.memories[slot].board()
        age = None if seen_at is None else kitchen.tick - seen_at
        observations.append(_observation(whole, slot, place, clock, age, tickets))
    return observations


SPACES = Spaces(
    observation_space=spaces.Dict({"window": amounts(*WINDOW), "facts": amounts(FACTS)}),
    action_space=spaces.Discrete(len(MOVES)),
    observe=_observe,
    observe_all=_observe_all,
    act=lambda action: {"move": MOVES[int(action)]},
)
