"""Valid floor plans of four families, to judge the brain on kitchens that it was not drawn for."""

import random

from cogpit_proto.games.kitchen.constants import STATIONS
from cogpit_referee.games.kitchen.floor_plans import checked_plan

WAYS = ((0, 1), (1, 0), (0, -1), (-1, 0))


def _inside(height, width):
    return {(row, column) for row in range(1, height - 1) for column in range(1, width - 1)}


def room(rng):
    """An open room with a few pillars."""
    height, width = rng.randint(6, 12), rng.randint(8, 17)
    pillars = {
        (rng.randrange(2, height - 2, 2), rng.randrange(2, width - 2, 2)) for _ in range(rng.randint(0, 6))
    }
    return height, width, [_inside(height, width) - pillars]


def corridors(rng):
    """A maze of one-tile corridors, with dead ends and no loop."""
    height, width = rng.choice((5, 7, 9)), rng.choice((9, 11, 13))
    inside, floor = _inside(height, width), {(1, 1)}
    while steps := [
        (row, column, down, right)
        for row, column in sorted(floor)
        for down, right in WAYS
        if row % 2 and column % 2 and (row + 2 * down, column + 2 * right) in inside - floor
    ]:
        row, column, down, right = rng.choice(steps)
        floor |= {(row + down, column + right), (row + 2 * down, column + 2 * right)}
    return height, width, [floor]


def loops(rng):
    """A one-tile ring, with up to two spines across it."""
    height, width = rng.randint(5, 10), rng.randint(8, 15)
    spines = rng.sample(range(3, width - 3, 2), rng.randint(0, 2 if width > 8 else 1))
    floor = {
        (r, c) for r, c in _inside(height, width) if r in (1, height - 2) or c in (1, width - 2, *spines)
    }
    return height, width, [floor]


def halves(rng):
    """Two sealed rooms with a wall of counters between them, and the stations dealt at random."""
    height, width = rng.randint(6, 10), rng.randint(9, 15)
    wall = rng.randint(width // 2 - 1, width // 2 + 1)
    inside = _inside(height, width)
    return (
        height,
        width,
        [{tile for tile in inside if tile[1] < wall}, {tile for tile in inside if tile[1] > wall}],
    )


FAMILIES = (room, corridors, loops, halves)


def generate(number):
    """Plan number n is of family n mod 4."""
    rng = random.Random(number)
    height, width, areas = FAMILIES[number % len(FAMILIES)](rng)
    floor = set().union(*areas)
    cells = dict.fromkeys(floor, ".")
    for area in areas:
        cells |= dict.fromkeys(rng.sample(sorted(area), 4 // len(areas)), "@")
    walls = {(row + down, column + right) for row, column in floor for down, right in WAYS} - floor
    cells |= dict(zip(rng.sample(sorted(walls), len(STATIONS)), STATIONS, strict=True))
    rows = ("".join(cells.get((row, column), "#") for column in range(width)) for row in range(height))
    return checked_plan("\n".join(rows))
