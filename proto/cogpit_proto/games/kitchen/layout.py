"""The geometry of a floor plan.

A tile is row x width + column. A set of tiles is an integer with those bits set, so that a step of
a search over the whole floor is a few shifts. No floor is on the border, so no shift wraps a row.
"""

from array import array
from collections.abc import Iterator, Sequence
from functools import lru_cache

from cogpit_proto.games.kitchen.constants import HOLD, MOVES, SIGHT, STATIONS

FAR = 9999


def tiles_of(tiles: int) -> Iterator[int]:
    while tiles:
        lowest = tiles & -tiles
        yield lowest.bit_length() - 1
        tiles ^= lowest


class Layout:
    """A floor plan, with the sets of tiles and the distances that follow from it."""

    def __init__(self, floor_plan: str) -> None:
        self.rows = floor_plan.split("\n")
        self.width = width = len(self.rows[0])
        self.cells = cells = "".join(self.rows)
        self.offsets_in_order = (0, -width, width, -1, 1)
        self.offsets = dict(zip(MOVES, self.offsets_in_order, strict=True))
        self.floor = sum(1 << tile for tile, cell in enumerate(cells) if cell in ".@")
        self.spawns = [tile for tile, cell in enumerate(cells) if cell == "@"]
        self.stations = {name: cells.index(letter) for letter, name in STATIONS.items()}
        # By tile, the floor next to it: where a cog must stand to use it.
        self.beside = [self.spread(1 << tile) & self.floor & ~(1 << tile) for tile in range(len(cells))]
        self.counters = [tile for tile, cell in enumerate(cells) if cell == "#" and self.beside[tile]]
        self.halves = {
            "left": self._block(0, len(self.rows), 0, (width + 1) // 2) & self.floor,
            "right": self._block(0, len(self.rows), width // 2, width) & self.floor,
        }
        self.pass_counters = frozenset(filter(self._is_pass_counter, self.counters))
        self.steps_to = lru_cache(1024)(self._steps_to)
        self.sight = lru_cache(None)(self._sight)

    def __deepcopy__(self, memo: object) -> "Layout":
        """It never changes, and its caches are large, so copies of a game share it."""
        return self

    def tile(self, row: int, column: int) -> int:
        return row * self.width + column

    def spread(self, tiles: int) -> int:
        """The tiles and their four neighbours."""
        return tiles | tiles << 1 | tiles >> 1 | tiles << self.width | tiles >> self.width

    def reachable(self, tile: int, within: int) -> int:
        reached, before = 1 << tile, 0
        while reached != before:
            reached, before = self.spread(reached) & within, reached
        return reached

    def pieces(self, floor: int) -> Iterator[int]:
        """Its connected parts."""
        while floor:
            piece = self.reachable(next(tiles_of(floor)), floor)
            yield piece
            floor &= ~piece

    def legal_stations(self, tile: int) -> list[str]:
        reached = self.reachable(tile, self.floor)
        return [*(name for name, station in self.stations.items() if self.beside[station] & reached), HOLD]

    def gap(self, one: int, other: int) -> int:
        """The Chebyshev distance."""
        return max(abs(one // self.width - other // self.width), abs(one % self.width - other % self.width))

    def _block(self, top: int, bottom: int, left: int, right: int) -> int:
        line = (1 << min(right, self.width)) - (1 << max(left, 0))
        return sum(line << row * self.width for row in range(max(top, 0), min(bottom, len(self.rows))))

    def _sight(self, tile: int) -> int:
        """What is seen from a tile, which is also where that tile is seen from."""
        row, column = divmod(tile, self.width)
        return self._block(row - SIGHT, row + SIGHT + 1, column - SIGHT, column + SIGHT + 1)

    def _is_pass_counter(self, tile: int) -> bool:
        beside = self.beside[tile]

        def is_beside(other: int) -> bool:
            return other >= 0 and bool(beside & (1 << other))

        floor_on_opposite_sides = any(
            is_beside(tile - way) and is_beside(tile + way) for way in (1, self.width)
        )
        reached_from_both_halves = all(beside & half for half in self.halves.values())
        return floor_on_opposite_sides or reached_from_both_halves

    def _steps_to(self, goal: int, within: int) -> Sequence[int]:
        """By tile, the walk to the goal. For a counter or station, it is the walk from beside it."""
        steps = array("H", [FAR]) * len(self.cells)
        frontier = reached = counted = goal & within
        distance = 0
        while frontier:
            around = self.spread(frontier)
            newly_beside = around & ~self.floor & ~counted
            for tile in tiles_of(frontier | newly_beside):
                steps[tile] = distance
            counted |= around
            frontier = around & within & ~reached
            reached |= frontier
            distance += 1
        return steps


layout_of = lru_cache(16)(Layout)
