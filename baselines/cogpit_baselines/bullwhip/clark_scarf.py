"""The policy of Clark and Scarf (1960), which gives a chain its least cost a week in the long run.

Each stage orders up to a level of its own. The levels come from the recursion of Chen and Zheng (1994).
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise, takewhile
from operator import mul

from cogpit_proto.games.bullwhip import FACTORY, has_guardrail, lead_time
from cogpit_proto.games.bullwhip.books import Books, Reply, as_baseline
from cogpit_proto.games.bullwhip.distributions import Distribution, distribution_of
from cogpit_proto.v1.bullwhip_pb2 import Settings

# A chance, or a part of a cost, that is smaller than this counts as none.
NEGLIGIBLE = 1e-12


@as_baseline
def optimum(books: Books) -> Reply:
    """The Clark-Scarf policy, which minimises the whole chain's cost. It plays only where that theory applies."""
    level = levels(books.settings)[books.stage]
    # The stage below has already ordered what the customers took in these weeks. Those orders are in the mail.
    warning = _weeks_of_warning(books.stage, books.settings)
    coming = sum(([books.opening_flow] * warning + books.demand[-warning:])[-warning:]) if warning else 0
    return books.legal_order(level + coming - books.net_stock - books.on_order), "", ""


def why_not(settings: Settings) -> str:
    """Why the theory does not hold under those settings, or ""."""
    holding, backlog = settings.holding_cost, settings.backlog_cost
    reasons = []
    if not settings.demand:
        reasons.append("seats must know how demand is drawn (tell_demand=true)")
    elif not distribution_of(settings.demand):
        reasons.append("demand must be drawn independently each week (uniform, poisson or normal)")
    if any(backlog[1:]) or not backlog[0]:
        reasons.append("only the Retailer must pay for a backlog (as in backlog_cost=1,0,0,0)")
    if any(upper > lower for lower, upper in pairwise(holding)) or not holding[FACTORY]:
        reasons.append("holding_cost must be above 0, and must not rise from one stage to its supplier")
    if has_guardrail(settings):
        reasons.append("max_order and order_budget must not be set")
    if _weeks_of_warning(FACTORY, settings) > lead_time(FACTORY, settings):
        reasons.append("with shared demand, order_delay must not be longer than the Factory's lead time")
    return f"for its theory to apply, {'; '.join(reasons)}" if reasons else ""


def levels(settings: Settings) -> tuple[int, ...]:
    """By stage, for its stock, less its backlog, plus all that is on order."""
    if why := why_not(settings):
        raise ValueError(f"optimum cannot play: {why}")
    demand = distribution_of(settings.demand)
    assert demand
    weeks = tuple(
        lead_time(stage, settings) - _weeks_of_warning(stage, settings) for stage in range(FACTORY + 1)
    )
    return _levels(demand, weeks, tuple(settings.holding_cost), settings.backlog_cost[0])


def _weeks_of_warning(stage: int, settings: Settings) -> int:
    """How long before an order comes in the stage knows of it."""
    return settings.order_delay if stage and settings.share_demand else 0


@lru_cache(32)
def _levels(
    demand: Distribution, lead_times: Sequence[int], holding: Sequence[float], backlog: float
) -> tuple[int, ...]:
    """A stage's *echelon* is itself and all below it. Going up the chain, each echelon is given the units that pay.

    `worth[x]` is what one more unit saves the echelon when it has x. With fewer than none, that is `worth_if_short`.
    """
    chances = _without_tail(demand.chances())
    worth, worth_if_short, echelon_levels = list[float](), backlog + holding[0], []
    for stage, weeks in enumerate(lead_times):
        for _ in range(weeks):
            worth = _a_week_earlier(worth, worth_if_short, chances)
        dearer_here = holding[stage] - (holding[stage + 1] if stage < FACTORY else 0)
        worth = list(
            takewhile(lambda saved: saved > NEGLIGIBLE * backlog, (each - dearer_here for each in worth))
        )
        worth_if_short -= dearer_here
        echelon_levels.append(len(worth))
    # No echelon can have more than the one that contains it.
    reachable = list(accumulate(reversed(echelon_levels), min))[::-1]
    return tuple(upper - lower for lower, upper in pairwise([0, *reachable]))


def _a_week_earlier(worth: list[float], worth_if_short: float, chances: Sequence[float]) -> list[float]:
    """What a unit is expected to be worth once a week's demand has been taken out."""
    most = len(chances) - 1
    padded, backwards = [worth_if_short] * most + worth + [0.0] * most, chances[::-1]
    return [sum(map(mul, backwards, padded[units : units + most + 1])) for units in range(len(worth) + most)]


def _without_tail(chances: Sequence[float]) -> Sequence[float]:
    return chances[: 1 + max(units for units, chance in enumerate(chances) if chance > NEGLIGIBLE)]
