"""What the customers want in each week. Every shape opens at 4, and takes the rest from the seed."""

import re
from collections.abc import Callable

from cogpit_proto.games.bullwhip import MAX_ORDER
from cogpit_proto.rounding import round_half_away
from cogpit_referee import draws
from cogpit_referee.games.bullwhip.rules import OPENING_FLOW

MOST_WEEKS = 60
STEP, ANY = "step", "any"

# Gives the whole number with that label, from the first bound to the second.
Draw = Callable[[str, int, int], int]
# For the weeks from 1 on.
Shape = Callable[[Draw, range], list[int]]


def _uniform(draw: Draw, weeks: range) -> list[int]:
    return [draw(f"week {week}", 0, 8) for week in weeks]


def _noisy(draw: Draw, weeks: range) -> list[int]:
    """It moves to a new level, and scatters about that as it did about the old one."""
    moves_in, level, scatter = draw("week of change", 3, 12), draw("level", 6, 12), draw("scatter", 2, 4)
    return [
        (level if week >= moves_in else OPENING_FLOW) + draw(f"week {week}", -scatter, scatter)
        for week in weeks
    ]


def _seasonal(draw: Draw, weeks: range) -> list[int]:
    """A wave that starts in its trough. It is no sine, whose last digit can differ between machines."""
    period, height = draw("period", 10, 24), draw("height", 4, 10)

    def wave(week: int) -> float:
        climbed = 2 * min(week % period, -week % period) / period
        return climbed * climbed * (3 - 2 * climbed)

    return [
        OPENING_FLOW + round_half_away(height * wave(week)) + draw(f"week {week}", -1, 1) for week in weeks
    ]


def _drift(draw: Draw, weeks: range) -> list[int]:
    """A random walk with a trend, kept in tenths of a unit."""
    trend, tenths, path = draw("trend", 0, 3), 10 * OPENING_FLOW, []
    for week in weeks:
        tenths = max(10, tenths + trend + draw(f"week {week}", -10, 10))
        path.append(round_half_away(tenths / 10))
    return path


def _shock(draw: Draw, weeks: range) -> list[int]:
    """A rush of a few weeks, after which it settles near where it was."""
    begins, lasts = draw("begins", 4, 20), draw("lasts", 2, 6)
    path = [OPENING_FLOW] * begins + [draw("peak", 10, 20)] * lasts + [draw("afterwards", 2, 6)] * weeks.stop
    return [path[week] for week in weeks]


_DRAWN: dict[str, Shape] = {
    "uniform": _uniform,
    "noisy": _noisy,
    "seasonal": _seasonal,
    "drift": _drift,
    "shock": _shock,
}
SHAPES = (STEP, *_DRAWN)


def read_demand(given: object) -> str:
    """The setting in its plain form: a name, or figures with commas between them. Raises ValueError."""
    text = ",".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
    text = text.strip().lower()
    if text in (*SHAPES, ANY):
        return text
    figures = re.split(r"\s*[,;]\s*|\s+", text.removeprefix("[").removesuffix("]").strip().rstrip(","))
    if not all(re.fullmatch("[0-9]{1,3}", figure) and int(figure) <= MAX_ORDER for figure in figures):
        raise ValueError(
            f"choose from {', '.join(SHAPES)} and {ANY}, or give whole numbers from 0 to {MAX_ORDER}, as in 4,4,8"
        )
    if len(figures) > MOST_WEEKS + 1:
        raise ValueError(f"give {MOST_WEEKS + 1} figures at most, one for each week from 0")
    return ",".join(str(int(figure)) for figure in figures)


def step_path(week: int, level: int) -> list[int]:
    return [OPENING_FLOW] * week + [level]


def path_of(demand: str, seed: int, weeks: int) -> list[int]:
    """By week from 0, for any demand but a step. A longer match has the same path, and more of it."""
    if demand not in _DRAWN:
        return [int(figure) for figure in demand.split(",")]

    def draw(label: str, low: int, high: int) -> int:
        return draws.integer(seed, f"demand {demand} {label}", low, high)

    return [OPENING_FLOW, *_DRAWN[demand](draw, range(1, weeks + 1))]
