"""The floor that a cog keeps to, and the counters over which items leave it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from operator import or_

from cogpit_proto.games.kitchen.constants import BOARD, PASS, SINK
from cogpit_proto.games.kitchen.layout import FAR, Layout, tiles_of

# The longest walk from the pass to a sight of the board that is cheaper than just trying the pass.
BOARD_DETOUR = 5


class Territory:
    def __init__(self, layout: Layout, floor: int, areas: Sequence[int]) -> None:
        self.layout = layout
        self.floor = floor
        beside = layout.beside
        self.stations = {name for name, tile in layout.stations.items() if beside[tile] & floor}
        self.counters = [tile for tile in layout.counters if beside[tile] & floor]
        self.usable = frozenset([*self.counters, *(layout.stations[name] for name in self.stations)])
        others = [area for area in areas if area != floor]
        self.shared = frozenset(tile for tile in self.counters if any(beside[tile] & area for area in others))
        # Whether some station that a dish needs is out of its reach.
        self.is_parted = not self.stations >= layout.stations.keys() - {BOARD, SINK}
        # For each station out of reach, the counters from which someone can carry an item nearer to it.
        self.exits = {
            name: self._exits(name, others) for name in layout.stations if name not in self.stations
        }
        # For each station, the walk to it or to its exits, and this territory's own counters from the nearest.
        self.steps = {name: layout.steps_to(self._approach(name), floor) for name in layout.stations}
        own = [tile for tile in self.counters if tile not in self.shared] or self.counters
        self.shelves = {name: sorted(own, key=steps.__getitem__) for name, steps in self.steps.items()}
        self.board_view = layout.sight(layout.stations[BOARD]) & floor
        self.board_is_handy = layout.steps_to(self.board_view, floor)[layout.stations[PASS]] <= BOARD_DETOUR
        self.waiting_places = lru_cache(64)(self._waiting_places)
        self.distance = lru_cache(None)(self._distance)

    def _distance(self, tile: int, station: str) -> int:
        """How far an item at any tile has to go, roughly where it must cross a counter."""
        steps = self.steps[station][tile]
        if steps < FAR and station in self.stations:
            return steps
        return 4 + self.layout.gap(tile, self.layout.stations[station])

    def _approach(self, station: str) -> int:
        approach = 0
        for tile in self.exits.get(station) or [self.layout.stations[station]]:
            approach |= self.layout.beside[tile]
        return approach

    def _exits(self, station: str, others: Sequence[int]) -> list[int]:
        beside = self.layout.beside
        links = [beside[self.layout.stations[station]]]
        for _ in others:
            nearer = union(area for area in others if any(link & area for link in links))
            if exits := [tile for tile in self.counters if beside[tile] & nearer]:
                return exits
            links = [beside[tile] for tile in self.layout.counters if beside[tile] & nearer]
        return []

    def _waiting_places(self, watched: tuple[int, ...]) -> int:
        """Tiles out of the way that see the first of the watched tiles, and as many more as can be."""
        layout, floor = self.layout, self.floor
        # The top left corners of the 2 x 2 blocks of floor, and then all their tiles.
        corners = floor & (floor >> 1) & (floor >> layout.width) & (floor >> (layout.width + 1))
        roomy = corners | (corners << 1) | (corners << layout.width) | (corners << (layout.width + 1))
        dead_ends = sum(1 << tile for tile in tiles_of(floor) if layout.beside[tile].bit_count() == 1)
        fronts = union(layout.beside[tile] for name, tile in layout.stations.items() if name != BOARD)
        doors = layout.spread(floor & ~roomy)
        first, *rest = (layout.sight(tile) for tile in watched)
        places = floor & first or floor
        for wish in (~fronts, roomy & ~doors | dead_ends, *rest):
            if (places & wish).bit_count() >= 2:
                places &= wish
        return places


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


@lru_cache(4096)
def territory_at(layout: Layout, tile: int, zone: str) -> Territory:
    """The floor that a cog at this tile can walk, or the nearest part of it that is in the zone."""
    region = layout.reachable(tile, layout.floor)
    inside = region & layout.halves.get(zone, region)
    steps = layout.steps_to(1 << tile, region)
    entry = min(tiles_of(inside), key=steps.__getitem__, default=None)
    return _territory(layout, 0 if entry is None else layout.reachable(entry, inside), zone in layout.halves)


@lru_cache(64)
def _territory(layout: Layout, floor: int, by_halves: bool) -> Territory:
    staffed = union(layout.reachable(spawn, layout.floor) for spawn in layout.spawns)
    parts = layout.halves.values() if by_halves else [staffed]
    return Territory(layout, floor, [piece for part in parts for piece in layout.pieces(part & staffed)])
