"""Getting past each other.

Every cog plans the same walks for all the cogs in sight, in one order of precedence. Each walk
keeps clear of those before it, tick by tick, which is what makes a cog wait outside a corridor,
back out of one, or take the long way round a ring. A cog that would be cornered goes first.
"""

from collections.abc import Sequence
from typing import NamedTuple

from cogpit_baselines.kitchen.carrying import Intent
from cogpit_proto.games.kitchen.layout import Layout

# How many ticks of a walk later walks keep clear of.
HORIZON = 18


class Walker(NamedTuple):
    slot: int
    # A set of one tile.
    at: int
    intent: Intent
    floor: int


def walk(layout: Layout, walker: Walker, taken: Sequence[int], occupied: int) -> list[int] | None:
    """Where it stands after each tick, the present first; or None if it is cornered.

    `taken` has, for each tick, the tiles of the cogs that go before it.
    """
    intent, horizon = walker.intent, len(taken)
    reach = [walker.at]
    while True:
        tick = len(reach) - 1
        arrived = reach[-1] & intent.goal
        if arrived:
            for tiles in taken[tick : None if intent.waiting else tick + intent.uses + 1]:
                arrived &= ~tiles
            if arrived:
                break
        # A tile that is being left is not free yet: the one who leaves it may act second.
        blocked = (taken[tick] if tick < horizon else 0) | (taken[tick + 1] if tick + 1 < horizon else 0)
        further = layout.spread(reach[-1]) & walker.floor & ~blocked
        if not further or (tick >= horizon and further == reach[-1]):
            return None
        reach.append(further)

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
            for tick, tile in enumerate((path + path[-1:] * walker.intent.uses)[:HORIZON]):
                if tick == len(taken):
                    taken.append(0)
                taken[tick] |= tile
                crossed |= tile
        else:
            return own
    return None
