"""What one cog has seen, and when.

A view is built by joining serialised pieces, which protobuf merges. Most pieces repeat from tick to
tick, so they are cached, and that is several times faster than filling in the messages.
"""

from functools import lru_cache

from cogpit_proto.games.kitchen.constants import BOARD
from cogpit_proto.games.kitchen.layout import Layout, tiles_of
from cogpit_proto.v1 import kitchen_pb2 as wire
from cogpit_referee.games.kitchen.idling import Scene
from cogpit_referee.games.kitchen.rules import Kitchen, Station, Ticket


class Memory:
    def __init__(self, slot: int) -> None:
        self._slot = slot
        # Each thing as it was last seen, and when.
        self._stations: dict[str, tuple[Station, int]] = {}
        self._counters: dict[int, tuple[str, int]] = {}
        self._allies: dict[int, tuple[int, str, int]] = {}
        self._tickets: tuple[Ticket, ...] = ()

    def look(self, kitchen: Kitchen) -> None:
        """The only way by which anything of the kitchen gets into a view."""
        tick, stations, allies = kitchen.tick, self._stations, self._allies
        window, names = _in_sight(kitchen.layout, kitchen.tiles[self._slot])
        for name in names:
            stations[name] = kitchen.stations[name], tick
        if BOARD in names:
            self._tickets = kitchen.tickets
        self._counters = counters = {
            tile: seen for tile, seen in self._counters.items() if tile not in window
        }
        for tile, item in kitchen.counters.items():
            if tile in window:
                counters[tile] = item, tick
        for slot, tile in enumerate(kitchen.tiles):
            if tile in window and slot != self._slot:
                allies[slot] = tile, kitchen.hands[slot], tick

    def board(self) -> tuple[int | None, tuple[Ticket, ...]]:
        """Returns the tick at which this cog last saw the board, or None, and the tickets that it saw there."""
        seen = self._stations.get(BOARD)
        return seen and seen[1], self._tickets

    def scene(self, tick: int) -> Scene:
        """The kitchen as this cog takes it to be."""
        stations = {name: seen for name, (seen, _) in self._stations.items()}
        wanted = [ticket.recipe for ticket in self._tickets if ticket.last_tick >= tick]
        return Scene([item for item, _ in self._counters.values()], stations, wanted)

    def pieces(self, kitchen: Kitchen) -> list[bytes]:
        layout, width, now = kitchen.layout, kitchen.layout.width, kitchen.tick
        pieces = [_station(layout, name, seen, now - tick) for name, (seen, tick) in self._stations.items()]
        # Sorted, since the order in which items were put down is not something that a cog sees.
        for tile in sorted(self._counters):
            item, tick = self._counters[tile]
            pieces.append(_counter(tile, width, item, now - tick))
        for slot in sorted(self._allies):
            tile, item, tick = self._allies[slot]
            pieces.append(_ally(slot, tile, width, item, now - tick))
        pieces.append(_tickets(self._tickets))
        return pieces


@lru_cache(512)
def _in_sight(layout: Layout, tile: int) -> tuple[frozenset[int], tuple[str, ...]]:
    """The tiles, and the stations on them."""
    window = frozenset(tiles_of(layout.sight(tile)))
    return window, tuple(name for name, place in layout.stations.items() if place in window)


@lru_cache(4096)
def _station(layout: Layout, name: str, seen: Station, age: int) -> bytes:
    row, column = divmod(layout.stations[name], layout.width)
    station = wire.Station(name=name, row=row, column=column, age=age, **seen._asdict())
    return wire.View(stations=[station]).SerializeToString()


@lru_cache(4096)
def _counter(tile: int, width: int, item: str, age: int) -> bytes:
    counter = wire.Counter(row=tile // width, column=tile % width, item=item, age=age)
    return wire.View(counters=[counter]).SerializeToString()


@lru_cache(4096)
def _ally(slot: int, tile: int, width: int, item: str, age: int) -> bytes:
    ally = wire.Ally(slot=slot, row=tile // width, column=tile % width, item=item, age=age)
    return wire.View(allies=[ally]).SerializeToString()


@lru_cache(64)
def _tickets(tickets: tuple[Ticket, ...]) -> bytes:
    return wire.View(tickets=[wire.Ticket(**ticket._asdict()) for ticket in tickets]).SerializeToString()
