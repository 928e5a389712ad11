"""Each game's views as arrays, and arrays as its actions. Every point of an action space is legal."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import Message
from gymnasium import spaces
from numpy.typing import NDArray

from cogpit_baselines.bullwhip.stock import books_of
from cogpit_proto.games.bullwhip import MAX_ORDER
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
from cogpit_proto.v1 import bullwhip_pb2, firm_pb2, kitchen_pb2

Array = NDArray[np.float32]


class Encoding(NamedTuple):
    observation_space: Callable[[], spaces.Space[Any]]
    action_space: Callable[[], spaces.Space[Any]]
    observe: Callable[[Any], Any]
    act: Callable[[Any], Message]


def _box(*shape: int) -> spaces.Box:
    return spaces.Box(0, np.inf, shape, np.float32)


def _padded(values: list[float], size: int) -> Array:
    return np.array(values + [0] * (size - len(values)), np.float32)


RECENT_WEEKS = 8
BULLWHIP_SIZE = 8 + 6 * RECENT_WEEKS


def _observe_bullwhip(view: bullwhip_pb2.View) -> Array:
    values: list[float] = [view.stage == stage for stage in range(4)]
    values += [view.week, view.settings.weeks, view.settings.order_delay, books_of(view).on_order]
    for week in view.history[::-1][:RECENT_WEEKS]:
        values += [week.incoming, week.arrived, week.shipped, week.inventory, week.backlog, week.order]
    return _padded(values, BULLWHIP_SIZE)


FIRM_SIZE = 37


def _observe_firm(view: firm_pb2.View) -> Array:
    bench, office = view.bench, view.office
    values: list[float] = [bench.machine == number for number in range(5)]
    values += [view.shift, view.settings.shifts, view.payroll]
    for machine in view.machines:
        values += [machine.setup == "B", machine.order == "B", machine.units, machine.share]
    last = bench.history[-1] if bench.history else firm_pb2.Stint()
    values += [bench.condition, last.run, last.maint, last.hours, last.units, last.pay, last.toil]
    for demand in office.demand[-2:]:
        values += [demand.a, demand.b]
    for entry in office.ledger[-1:]:
        values += [entry.revenue, entry.profit]
    return _padded(values, FIRM_SIZE)


def _act_firm(action: Any) -> firm_pb2.Action:
    numbers = [int(number) for number in action]
    line, run, maint = numbers[9:]
    orders = ["AB"[order] for order in numbers[:4]]
    return firm_pb2.Action(
        orders=orders,
        payroll=numbers[4],
        split=numbers[5:9],
        line="AB"[line],
        run=run,
        maint=min(maint, 10 - run),
    )


_CELLS = ".#" + "".join(STATIONS)
_PHASES = (COOKING, READY, BURNED)
_ITEM, _COG = len(_CELLS) - 1, len(_CELLS) + len(ITEMS) - 1
_USES, _TIMER, _PHASE = _COG + 1, _COG + 2, _COG + 3
WINDOW = (2 * SIGHT + 1, 2 * SIGHT + 1, _PHASE + len(_PHASES))
KITCHEN_FACTS = 13 + 2 * len(RECIPES)


def _observe_kitchen(view: kitchen_pb2.View) -> dict[str, Array]:
    rows = view.floor.replace("@", ".").split("\n")
    # With a margin, so that the window is a plain slice wherever the cog stands.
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
            t.last_tick - view.tick + 1
            for t in view.tickets
            if t.recipe == recipe and t.last_tick >= view.tick
        ]
        facts += [len(left), min(left, default=0)]
    window = whole[view.row : view.row + WINDOW[0], view.column : view.column + WINDOW[1]]
    return {"window": window.copy(), "facts": np.array(facts, np.float32)}


ENCODINGS = {
    "bullwhip": Encoding(
        lambda: _box(BULLWHIP_SIZE),
        lambda: spaces.Discrete(MAX_ORDER + 1),
        _observe_bullwhip,
        lambda action: bullwhip_pb2.Action(order=int(action)),
    ),
    "firm": Encoding(
        lambda: _box(FIRM_SIZE),
        lambda: spaces.MultiDiscrete([2, 2, 2, 2, 61, 101, 101, 101, 101, 2, 11, 11]),
        _observe_firm,
        _act_firm,
    ),
    "collab-cooking": Encoding(
        lambda: spaces.Dict({"window": _box(*WINDOW), "facts": _box(KITCHEN_FACTS)}),
        lambda: spaces.Discrete(len(MOVES)),
        _observe_kitchen,
        lambda action: kitchen_pb2.Move(move=MOVES[int(action)]),
    ),
}
