"""What the customers want in each week. Every shape opens at the opening flow, and takes the rest from the seed."""

import bisect
import itertools
import re
from collections.abc import Callable

from cogpit_proto.games.bullwhip import MAX_ORDER
from cogpit_proto.games.bullwhip.distributions import FORMS, Distribution, distribution_of
from cogpit_proto.rounding import round_half_away
from cogpit_referee import draws
from cogpit_referee.games.bullwhip.figures import figures_in

MOST_WEEKS = 200
STEP, ANY = "step", "any"
STEP_BOUNDS = {"step_week": (4, 8), "step_level": (7, 12)}

# Gives the whole number with that label, from the first bound to the second.
Draw = Callable[[str, int, int], int]
# From the opening flow, the demand of the weeks from 1 on.
Shape = Callable[[Draw, range, int], list[int]]


def _uniform(draw: Draw, weeks: range, flow: int) -> list[int]:
    return [draw(f"week {week}", 0, 8) for week in weeks]


def _noisy(draw: Draw, weeks: range, flow: int) -> list[int]:
    """It moves to a new level, and scatters about that as it did about the old one."""
    moves_in, level, scatter = draw("week of change", 3, 12), draw("level", 6, 12), draw("scatter", 2, 4)
    return [(level if week >= moves_in else flow) + draw(f"week {week}", -scatter, scatter) for week in weeks]


def _seasonal(draw: Draw, weeks: range, flow: int) -> list[int]:
    """A wave that starts in its trough. It is no sine, whose last digit can differ between machines."""
    period, height = draw("period", 10, 24), draw("height", 4, 10)

    def wave(week: int) -> float:
        climbed = 2 * min(week % period, -week % period) / period
        return climbed * climbed * (3 - 2 * climbed)

    return [flow + round_half_away(height * wave(week)) + draw(f"week {week}", -1, 1) for week in weeks]


def _drift(draw: Draw, weeks: range, flow: int) -> list[int]:
    """A random walk with a trend, kept in tenths of a unit."""
    trend, tenths, path = draw("trend", 0, 3), 10 * flow, []
    for week in weeks:
        tenths = max(10, tenths + trend + draw(f"week {week}", -10, 10))
        path.append(round_half_away(tenths / 10))
    return path


def _shock(draw: Draw, weeks: range, flow: int) -> list[int]:
    """A rush of a few weeks, after which it settles near where it was."""
    begins, lasts = draw("begins", 4, 20), draw("lasts", 2, 6)
    path = [flow] * begins + [draw("peak", 10, 20)] * lasts + [draw("afterwards", 2, 6)] * weeks.stop
    return [path[week] for week in weeks]


_DRAWN: dict[str, Shape] = {
    "uniform": _uniform,
    "noisy": _noisy,
    "seasonal": _seasonal,
    "drift": _drift,
    "shock": _shock,
}
SHAPES = (STEP, *_DRAWN)
_SHAPES_IN_WORDS = {
    STEP: "is {flow} until a week between 4 and 8, and from then on a fixed level between 7 and 12",
    "noisy": "is about {flow}, and from a week between 3 and 12 about a level between 6 and 12. "
    "Each week is off by up to 2, 3 or 4",
    "seasonal": "is a wave that rises from {flow} by 4 to 10, and repeats every 10 to 24 weeks. "
    "Each week is off by up to 1",
    "drift": "starts at {flow}, and wanders by up to 1 a week, with a rise of up to 0.3 a week",
    "shock": "is {flow}, then 10 to 20 for 2 to 6 weeks from a week between 4 and 20, and then 2 to 6",
}
_DISTRIBUTIONS_IN_WORDS = {
    "uniform": "any whole number from {} to {}, each as likely",
    "poisson": "from a Poisson distribution with a mean of {}",
    "normal": "from a normal distribution with a mean of {} and a standard deviation of {}, rounded and never below 0",
}


def read_demand(given: object) -> str:
    """The setting in its plain form: a name, a distribution, or figures with commas between them. Raises ValueError."""
    name, colon, figures = (part.strip() for part in str(given).lower().partition(":"))
    if name in (*SHAPES, ANY) and not colon:
        return name
    if name in FORMS:
        return str(_read_distribution(name, figures))
    path = figures_in(given)
    if not path or not all(each.is_integer() and 0 <= each <= MAX_ORDER for each in path):
        raise ValueError(
            f"choose from {', '.join(SHAPES)} and {ANY}; or from {', '.join(FORMS.values())}; "
            f"or give whole numbers from 0 to {MAX_ORDER}, as in 4,4,8"
        )
    if len(path) > MOST_WEEKS + 1:
        raise ValueError(f"give {MOST_WEEKS + 1} numbers at most, one for each week from week 0")
    return ",".join(str(int(units)) for units in path)


def _read_distribution(name: str, text: str) -> Distribution:
    figures, form = figures_in(text), FORMS[name]
    if len(figures) != form.count(",") + 1 or not all(0 <= each <= MAX_ORDER for each in figures):
        raise ValueError(f"write {form}, with numbers from 0 to {MAX_ORDER}")
    if name == "uniform" and not (all(each.is_integer() for each in figures) and figures[0] <= figures[1]):
        raise ValueError(f"write {form}, with whole numbers and the lower one first")
    return Distribution(name, tuple(figures))


def as_told(demand: str) -> str:
    """A list loses the repeats at its end, which might show how long the match is."""
    return re.sub(r"\b(\d+)(,\1)+$", r"\1", demand) if demand[:1].isdecimal() else demand


def step_path(flow: int, week: int, level: int) -> list[int]:
    return [flow] * week + [level]


def path_of(demand: str, seed: int, weeks: int, flow: int) -> list[int]:
    """By week from 0, for any demand but a step. A longer match has the same path, and more of it."""

    def draw(label: str, low: int, high: int) -> int:
        return draws.integer(seed, f"demand {demand} {label}", low, high)

    later_weeks = range(1, weeks + 1)
    if demand in _DRAWN:
        return [flow, *(min(MAX_ORDER, max(0, units)) for units in _DRAWN[demand](draw, later_weeks, flow))]
    if distribution := distribution_of(demand):
        return [flow, *_independent(distribution, seed, later_weeks)]
    return [int(figure) for figure in demand.split(",")]


def _independent(distribution: Distribution, seed: int, weeks: range) -> list[int]:
    """All distributions share a seed's luck, so that a week that is busy under one is busy under another."""
    thresholds = list(itertools.accumulate(distribution.chances()))[:-1]
    places = 2**draws.SEED_BITS
    return [
        bisect.bisect(thresholds, draws.integer(seed, f"demand week {week}", 0, places - 1) / places)
        for week in weeks
    ]


def in_words(demand: str, flow: int) -> str:
    """How it is drawn, and never what was drawn. It completes "The customers' demand"."""
    if distribution := distribution_of(demand):
        figures = (f"{figure:.10g}" for figure in distribution.figures)
        how = _DISTRIBUTIONS_IN_WORDS[distribution.name].format(*figures)
        return f"is {flow} in week 0, and is then drawn afresh each week: {how}"
    if demand in _SHAPES_IN_WORDS:
        return _SHAPES_IN_WORDS[demand].format(flow=flow)
    return f"is, by week from 0, {demand.replace(',', ', ')}, and then stays so"
