"""The kitchen, tick by tick."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cogpit_proto.games.kitchen.constants import (
    BURNED,
    CHOP,
    CHOPPED,
    CHOPPED_VEG,
    CLEAN_PLATE,
    COGS,
    COOKERS,
    COOKING,
    DIRTY_PLATE,
    FRIES,
    PASS,
    READY,
    SALAD,
    SINK,
    SOUP,
    STATIONS,
    SUPPLIES,
)
from cogpit_proto.games.kitchen.layout import Layout
from cogpit_referee import draws
from cogpit_referee.game import Event

BLOCK = (SOUP, SALAD, SOUP, FRIES, SALAD)
TICKET_LIFE = 50
PLAN_TICKS = 50
SAY_CAP = 120
NOTE_CAP = 200
SCRATCH_CAP = 64


class Station(NamedTuple):
    items: tuple[str, ...] = ()
    uses: int = 0
    phase: str = ""
    timer: int = 0


class Ticket(NamedTuple):
    recipe: str
    last_tick: int


EMPTY = Station()


class Kitchen:
    """Cogs are listed by slot. `tick` is the last one played."""

    def __init__(
        self, layout: Layout, seed: int, *, ticks: int, ticket_interval: int, shuffled: bool
    ) -> None:
        self.layout = layout
        self.seed = seed
        self.ticks = ticks
        self.ticket_interval = ticket_interval
        self.shuffled = shuffled
        self.tick = 0
        self.tiles = list(layout.spawns)
        self.hands = [""] * COGS
        self.counters: dict[int, str] = {}
        self.stations = dict.fromkeys(layout.stations, EMPTY)
        self.tickets: tuple[Ticket, ...] = ()
        self.arrived = self.expired = self.burns = 0
        self.served: Counter[str] = Counter()
        self.deliveries, self.handoffs, self.blocked = [0] * COGS, [0] * COGS, [0] * COGS
        self._put_by: dict[int, int] = {}
        self._post_ticket()
        # By slot, its ticks since the last plan turn, by how it spent them.
        self.spent = [Counter[str]() for _ in range(COGS)]
        # By slot, how it spent the last tick, and the tile that it moved to or used.
        self.deeds = [("idle", 0)] * COGS

    def advance(self, moves: Sequence[str]) -> list[Event]:
        self.tick += 1
        self._events: list[Event] = []
        for slot in draws.shuffled(self.seed, f"acting order {self.tick}", range(COGS)):
            target = self.tiles[slot] + self.layout.offsets[moves[slot]]
            how = self._act(slot, target)
            self.spent[slot][how] += 1
            self.deeds[slot] = how, target
        for name in COOKERS:
            self._cook(name)
        if self.tick % self.ticket_interval == 0 and self.tick < self.ticks:
            self._post_ticket()
        if self.tickets and self.tickets[0].last_tick == self.tick:
            self._events.append({"type": "expire", "recipe": self.tickets[0].recipe})
            self.tickets = self.tickets[1:]
            self.expired += 1
        return self._events

    def _act(self, slot: int, tile: int) -> str:
        """Gives how the cog has spent its tick."""
        if tile == self.tiles[slot]:
            return "idle"
        cell, held = self.layout.cells[tile], self.hands[slot]
        if tile in self.tiles:
            self.blocked[slot] += 1
            self._events.append(
                {"type": "blocked", "slot": slot, "tile": list(divmod(tile, self.layout.width))}
            )
            return "blocked"
        if cell in ".@":
            self.tiles[slot] = tile
            return "walking"
        if cell == "#":
            self._use_counter(slot, tile)
        elif STATIONS[cell] == PASS:
            self._serve(slot)
        else:
            name = STATIONS[cell]
            before = self.stations[name]
            self.stations[name], self.hands[slot] = use(name, before, held)
            if self.stations[name] != before:
                return "working"
        return "idle" if self.hands[slot] == held else "working"

    def _use_counter(self, slot: int, tile: int) -> None:
        if self.hands[slot] and tile not in self.counters:
            self.counters[tile], self.hands[slot] = self.hands[slot], ""
            self._put_by[tile] = slot
        elif not self.hands[slot] and tile in self.counters:
            self.hands[slot] = self.counters.pop(tile)
            if (giver := self._put_by.pop(tile, slot)) != slot:
                self.handoffs[giver] += 1

    def _serve(self, slot: int) -> None:
        oldest = next((ticket for ticket in self.tickets if ticket.recipe == self.hands[slot]), None)
        if oldest:
            self.tickets = tuple(ticket for ticket in self.tickets if ticket != oldest)
            self.hands[slot] = DIRTY_PLATE
            self.served[oldest.recipe] += 1
            self.deliveries[slot] += 1
            self._events.append({"type": "serve", "slot": slot, "recipe": oldest.recipe})

    def _cook(self, name: str) -> None:
        station, cooker = self.stations[name], COOKERS[name]
        if station.phase in (COOKING, READY):
            timer = station.timer + 1
            phase = COOKING if timer < cooker.ready else READY
            if timer > cooker.last:
                phase = BURNED
                self.burns += 1
                self._events.append({"type": "burn", "station": name})
            self.stations[name] = Station(station.items, 0, phase, timer)

    def _post_ticket(self) -> None:
        block, place = divmod(self.arrived, len(BLOCK))
        recipes = draws.shuffled(self.seed, f"tickets {block}", BLOCK) if self.shuffled else BLOCK
        self.tickets += (Ticket(recipes[place], self.tick + TICKET_LIFE),)
        self.arrived += 1


def use(name: str, station: Station, held: str) -> tuple[Station, str]:
    """The station and the cog's hands after a use. One that is not listed does nothing."""
    if name in SUPPLIES and not held:
        return station, SUPPLIES[name]
    if station.uses == 1:
        return station._replace(uses=2), held
    if station.uses == 2 and not held:
        return EMPTY, CHOPPED.get(station.items[0], CLEAN_PLATE)
    if name == SINK and station == EMPTY and held == DIRTY_PLATE:
        return Station((held,), uses=1), ""
    if name == CHOP and not station.uses:
        if station == EMPTY and (held in CHOPPED or held in CHOPPED.values()):
            return Station((held,), uses=int(held in CHOPPED)), ""
        if station.items and not held:
            return EMPTY, station.items[0]
        if station.items == (CHOPPED_VEG,) and held == CLEAN_PLATE:
            return EMPTY, SALAD
    if cooker := COOKERS.get(name):
        if held in cooker.ingredients and held not in station.items:
            items = (*station.items, held)
            return Station(items, phase=COOKING if len(items) == len(cooker.ingredients) else ""), ""
        if station.phase == READY and held == CLEAN_PLATE:
            return EMPTY, cooker.dish
        if station.phase == BURNED:
            return EMPTY, held
    return station, held
