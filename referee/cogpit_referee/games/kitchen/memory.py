"""What one cog has seen, and when.

A view is built by joining serialised pieces, which protobuf merges. Most pieces repeat from tick to
tick, so they are cached, and that is several times faster than filling in the messages.
"""

from functools import lru_cache

from cogpit_baselines.kitchen.things import BOARD
from cogpit_proto.v1 import kitchen_pb2 as wire
from cogpit_referee.games.kitchen.rules import Kitchen, Station, Ticket


class Memory:
    def __init__(self, slot: int) -> None:
        self._slot = slot
        self._stations: dict[str, tuple[Station, int]] = {}
        self._counters: dict[int, tuple[str, int]] = {}
        self._allies: dict[int, tuple[int, str, int]] = {}
        self._tickets: tuple[Ticket, ...] = ()

    def look(self, kitchen: Kitchen) -> None:
        """The only way by which anything of the kitchen gets into a view."""
        layout, tick = kitchen.layout, kitchen.tick
        window = layout.sight(kitchen.tiles[self._slot])
        for name, tile in layout.stations.items():
            if window >> tile & 1:
                self._stations[name] = kitchen.stations[name], tick
                if name == BOARD:
                    self._tickets = kitchen.tickets
        self._counters = {tile: seen for tile, seen in self._counters.items() if not window >> tile & 1}
        for tile, item in kitchen.counters.items():
            if window >> tile & 1:
                self._counters[tile] = item, tick
        for slot, tile in enumerate(kitchen.tiles):
            if window >> tile & 1 and slot != self._slot:
                self._allies[slot] = tile, kitchen.hands[slot], tick

    def pieces(self, kitchen: Kitchen) -> list[bytes]:
        tiles, width, now = kitchen.layout.stations, kitchen.layout.width, kitchen.tick
        # Sorted, since the order in which items were put down is not something that a cog sees.
        return [
            *[
                _station(name, tiles[name], width, seen, now - tick)
                for name, (seen, tick) in self._stations.items()
            ],
            *[
                _counter(tile, width, item, now - tick)
                for tile, (item, tick) in sorted(self._counters.items())
            ],
            *[
                _ally(slot, tile, width, item, now - tick)
                for slot, (tile, item, tick) in sorted(self._allies.items())
            ],
            _tickets(self._tickets),
        ]


@lru_cache(4096)
def _station(name: str, tile: int, width: int, seen: Station, age: int) -> bytes:
    station = wire.Station(name=name, row=tile // width, column=tile % width, age=age, **seen._asdict())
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
