"""Computes the two results that papers on the beer game report, for the matches of one cell of a study."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from cogpit.reports.lessons import StudyTable
from cogpit_proto.games.bullwhip import on_order_at_first
from cogpit_referee.games.bullwhip.game import Bullwhip
from cogpit_referee.games.bullwhip.rules import ROLES

# A stage that makes up less than this part of a gap in its stock gives no sign of how it counts its supply line.
LEAST_ALPHA = 0.02
FEWEST_ORDERS = 10


def variance_across_runs(games: Sequence[Bullwhip]) -> StudyTable:
    """Returns how much each stage's order in each week varies from run to run (Long and others, arXiv 2605.17036)."""
    import numpy as np

    by_seed = defaultdict(list)
    for game in games:
        by_seed[game.seed].append(game.chain.orders)
    repeated = [runs for runs in by_seed.values() if len(runs) > 1]
    among = "the repeats of a seed, which all have the same demand. The variances of all the seeds are pooled"
    if not repeated:
        among = "seeds, so it includes the differences in their demand. To exclude those, set `repeats` to 2 or more"
    groups = repeated or [[game.chain.orders for game in games]] * (len(games) > 1)
    weights = [len(runs) - 1 for runs in groups]
    pooled: Any = (
        np.average([np.var(runs, axis=0, ddof=1) for runs in groups], axis=0, weights=weights)
        if groups
        else []
    )
    return StudyTable(
        name="order-variance",
        title="Variance of orders across matches",
        note=f"This is the variance of a stage's order in one week, across {among}.",
        columns=["stage", "week", "variance"],
        rows=[
            {"stage": role, "week": week, "variance": float(variance)}
            for role, by_week in zip(ROLES, pooled, strict=False)
            for week, variance in enumerate(by_week)
        ],
        is_a_chart=True,
    )


def sterman_fit(games: Sequence[Bullwhip]) -> StudyTable:
    """Returns, for each stage, the ordering rule of Sterman (1989) that fits all its orders best."""
    return StudyTable(
        name="sterman-fit",
        title="Sterman's fit of the supply line",
        note=(
            "Each stage's orders, fallbacks included, were fitted by least squares to Sterman's (1989) rule: order = "
            "max(0, forecast + alpha (target - stock - beta supply line)). Theta is the weight of the latest "
            "incoming order in the forecast. Alpha is the share of a gap in stock that the stage orders at once. "
            "The supply line is what the stage has ordered and not yet received, and beta is the share of it that "
            "the stage takes into account. The people in Sterman's experiment had a mean beta of 0.34. "
            "Beta and the target are left out where alpha is nearly zero."
        ),
        columns=["stage", "theta", "alpha", "beta", "target", "r_squared"],
        rows=[{"stage": role, **_fit(games, stage)} for stage, role in enumerate(ROLES)],
    )


def _fit(games: Sequence[Bullwhip], stage: int) -> dict[str, float]:
    """Returns the rule's four figures and the share of variance that it explains, or {} if the orders never vary."""
    import numpy as np
    from scipy.optimize import least_squares

    weeks = [
        [
            (week.incoming, week.arrived, week.inventory - week.backlog)
            for week in game.ledgers[stage].history[:-1]
        ]
        for game in games
    ]
    incoming, arrived, stock = np.array(weeks, dtype=float).transpose(2, 0, 1)
    orders, settings = np.array([game.chain.orders[stage] for game in games], dtype=float), games[0].settings
    if orders.size < FEWEST_ORDERS or not orders.var():
        return {}
    at_first = on_order_at_first(stage, games[0].ledgers[stage].settings)
    supply_line = at_first + orders.cumsum(axis=1) - orders - (arrived.cumsum(axis=1) - arrived[:, :1])
    ages = np.arange(orders.shape[1]) - np.arange(orders.shape[1])[:, None]

    def errors(figures: Any) -> Any:
        theta, alpha, beta, target = figures
        weights = np.triu(theta * (1 - theta) ** np.abs(ages))
        forecast = incoming @ weights + settings.opening_flow * (1 - theta) ** (ages[0] + 1)
        wanted = forecast + alpha * (target - stock - beta * supply_line)
        return (wanted.clip(0, settings.max_order) - orders).ravel()

    # The rule is cut off at zero, so one start can end in a poor local optimum.
    starts = ([theta, 0.3, beta, stock[0, 0] + beta * at_first] for theta, beta in ((0.2, 0.2), (0.8, 0.8)))
    bounds = [0, 0, 0, -np.inf], [1, 1, 1, np.inf]
    fits = (
        least_squares(errors, start, bounds=bounds, x_scale=[1, 1, 1, 20], ftol=1e-6, max_nfev=50)
        for start in starts
    )
    best = min(fits, key=lambda fit: fit.cost)
    theta, alpha, beta, target = map(float, best.x)
    counting = {"beta": beta, "target": target} if alpha >= LEAST_ALPHA else {}
    return {
        "theta": theta,
        "alpha": alpha,
        **counting,
        "r_squared": float(1 - 2 * best.cost / orders.size / orders.var()),
    }
