"""Getting past each other.

Every cog plans the same walks for all the cogs in sight, in one order of precedence. Each walk
keeps clear of those before it, tick by tick, which is what makes a cog wait outside a corridor,
back out of one, or take the long way round a ring. A cog that would be cornered goes first.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from cogpit_baselines.kitchen.carrying import Intent
from cogpit_proto.games.kitchen.layout import Layout

# How many ticks of a walk later walks keep clear of.
HORIZON = 18


@dataclass(slots=True)
class Walker:
    slot: int
    # A set of one tile.
    at: int
    intent: Intent
    floor: int


def walk(layout: Layout, walker: Walker, taken: Sequence[int], occupied: int) -> list[int] | None:
    """Where it stands after each tick, the present first; or None if it is cornered.

    `taken` has, for each tick, the tiles of the cogs that go before it.
    """
    intent, horizon, floor, spread = walker.intent, len(taken), walker.floor, layout.spread
    goal, frontier = intent.goal, walker.at
    reach = [frontier]
    for tick in itertools.count():
        if arrived := frontier & goal:
            for tiles in taken[tick : None if intent.waiting else tick + intent.uses + 1]:
                arrived &= ~tiles
            if arrived:
                break
        further = spread(frontier) & floor
        if tick < horizon:
            # A tile that is being left is not free yet: the one who leaves it may act second.
            further &= ~(taken[tick] | (taken[tick + 1] if tick + 1 < horizon else 0))
        elif further == frontier:
            return None
        if not further:
            return None
        reach.append(frontier := further)

    path = [_pick(arrived, occupied)]
    for tiles in reversed(reach[:-1]):
        path.append(path[-1] & tiles or _pick(layout.spread(path[-1]) & tiles, occupied))
    return path[::-1]


def _pick(tiles: int, occupied: int) -> int:
    tiles = tiles & ~occupied or tiles
    return tiles & -tiles


def plan_walk(layout: Layout, walkers: list[Walker], slot: int) -> list[int] | None:
    """The walk of one of the walkers, who are given in order of precedence."""
    occupied = sum({walker.at for walker in walkers})
    for _ in range(len(walkers) + 1):
        taken: list[int] = []
        crossed, own = 0, None
        for place, walker in enumerate(walkers):
            if own and not walker.at & crossed:
                continue  # it comes later, and is in nobody's way
            path = walk(layout, walker, taken, occupied)
            if path is None and place:
                walkers = [walker, *walkers[:place], *walkers[place + 1 :]]
                break
            if walker.slot == slot:
                if path is None:
                    return None
                own = path
            path = path or [walker.at]
            if place == len(walkers) - 1:
                continue  # nobody has to keep clear of the last
            trail = (path + path[-1:] * walker.intent.uses)[:HORIZON]
            taken += [0] * (len(trail) - len(taken))
            for tick, tile in enumerate(trail):
                taken[tick] |= tile
                crossed |= tile
        else:
            return own
    return None
