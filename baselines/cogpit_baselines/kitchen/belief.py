"""What a cog takes to be true now, from what it saw and when."""

from dataclasses import dataclass
from functools import lru_cache

from cogpit_baselines.kitchen.scratch import Scratch
from cogpit_baselines.kitchen.territory import territory_at
from cogpit_proto.games.kitchen.constants import (
    BOARD,
    BURNED,
    CHOP,
    COOKERS,
    COOKING,
    ITEMS,
    PASS,
    READY,
    RECIPES,
    SINK,
)
from cogpit_proto.games.kitchen.layout import FAR, layout_of
from cogpit_proto.v1.kitchen_pb2 import Station, View

# Ticks after which what is out of sight is no longer counted on.
ALLY_MEMORY = 10
BENCH_MEMORY = 8
SHELF_MEMORY = 50
# Longer for a counter that the cog can walk to, since going there sets it right.
OWN_SHELF_MEMORY = 200


@dataclass(slots=True, eq=False)
class Cog:
    slot: int
    tile: int
    item: str
    age: int = 0
    # For how many ticks it has been seen to do nothing.
    still: int = 0


@dataclass(slots=True, frozen=True)
class Stove:
    """A cooker as it is believed to be now."""

    items: tuple[str, ...] = ()
    phase: str = ""
    ready_in: int = 0


_COLD_STOVES = dict.fromkeys(COOKERS, Stove())
_ITEM_NUMBERS = {item: number for number, item in enumerate(ITEMS)}


class Belief:
    def __init__(self, view: View, scratch: Scratch, zone: str) -> None:
        self.layout = layout = layout_of(view.floor)
        self.tick = tick = view.tick
        self.me = Cog(view.slot, layout.tile(view.row, view.column), view.item)
        self.territory = territory_at(layout, self.me.tile, zone)
        self.allies = []
        width, marks, still = layout.width, scratch.marks, scratch.still
        for ally in view.allies:
            slot, tile, item, age = ally.slot, ally.row * width + ally.column, ally.item, ally.age
            mark = tile * len(ITEMS) + _ITEM_NUMBERS[item]
            still[slot] = min(255, still[slot] + (not age)) if mark == marks[slot] else 0
            marks[slot] = mark
            self.allies.append(Cog(slot, tile, item, age, still[slot]))
        self.lying = {}
        for counter in view.counters:
            tile = counter.row * width + counter.column
            if counter.age <= (OWN_SHELF_MEMORY if tile in self.territory.usable else SHELF_MEMORY):
                self.lying[tile] = counter.item

        self.on_chop, self.chop_uses, self.sink_uses, self.board_age = "", 0, 0, FAR
        # The benches whose work is seen to be unfinished right now.
        self.unfinished: set[str] = set()
        self.stoves = _COLD_STOVES.copy()
        for station in view.stations:
            name = station.name
            if name in COOKERS:
                self.stoves[name] = _stove(station.SerializeToString())
            elif name == BOARD:
                self.board_age = station.age
            elif name in (CHOP, SINK):
                self._see_bench(station)

        if self.me.item in RECIPES and scratch.aimed_at == layout.stations[PASS]:
            scratch.refused[RECIPES.index(self.me.item)] = tick
        # By recipe, ticks since the pass turned it down, and the ticks left on each of its tickets.
        self.since_refusal = {
            recipe: tick - refused if 0 < refused <= tick else FAR
            for recipe, refused in zip(RECIPES, scratch.refused, strict=True)
        }
        self.tickets: dict[str, list[int]] = {recipe: [] for recipe in RECIPES}
        for ticket in view.tickets:
            recipe, left = ticket.recipe, ticket.last_tick - tick
            if left >= 0 and self.since_refusal[recipe] >= self.board_age:
                self.tickets[recipe].append(left)

    def _see_bench(self, bench: Station) -> None:
        name, uses, age = bench.name, bench.uses, bench.age
        if uses and not age:
            self.unfinished.add(name)
        if name == SINK and age <= BENCH_MEMORY:
            self.sink_uses = uses
        elif name == CHOP and bench.items and age <= BENCH_MEMORY * (1 if uses else 3):
            self.on_chop, self.chop_uses = bench.items[0], uses


@lru_cache(4096)
def _stove(serialised: bytes) -> Stove:
    """From a Station. Writing one out is quicker than reading its fields, and the same few come up again and again."""
    seen = Station.FromString(serialised)
    items, phase, age, cooker = tuple(seen.items), seen.phase, seen.age, COOKERS[seen.name]
    if not phase or phase == BURNED:
        return Stove(items, phase) if age <= SHELF_MEMORY else Stove()
    timer = seen.timer + age
    if timer > cooker.last:
        return Stove()  # someone who could see it has most likely plated it
    return Stove(
        cooker.ingredients, READY if timer >= cooker.ready else COOKING, max(0, cooker.ready - timer)
    )
