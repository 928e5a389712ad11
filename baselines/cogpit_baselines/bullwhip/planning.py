"""The expert for demand of unknown shape. The Retailer forecasts it, and each stage passes the forecast on."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from cogpit_baselines.bullwhip.informed import claimed_demand, demand_claim
from cogpit_baselines.bullwhip.stock import Books, books_of, demand_seen, legal_order
from cogpit_proto.v1.bullwhip_pb2 import Action, View

_FORECAST = re.compile(r"Expect (\d{1,3}\.\d) a week, give or take (\d{1,3}\.\d)", re.ASCII)
# The least weight of a week in the forecast, and the surprise, in scatters, that gets half of all weight.
LEAST_WEIGHT, TELLING_SURPRISE = 0.03, 2.3
# What is believed of a neighbour: a forecast so far above its largest order, and so much scatter.
UNPROVEN, MOST_SCATTER = 8, 4


class Outlook(NamedTuple):
    """What is known of customer demand."""

    latest: int
    expected: float
    # How much it changes from week to week.
    scatter: float


class Tuning(NamedTuple):
    # Stock to build while demand has yet to move.
    reserve: float
    # The weeks of demand to have in stock and on order, with a lead time of three.
    cover: float
    # More stock: in scatters where those are known, and otherwise in units.
    safety: float
    # The part of a shortfall that is ordered at once.
    haste: float


# By stage. Stages near the customers mend their stock slowly, since every stage above pays for their haste.
# All figures here are from an evolution strategy's search for the least cost among the panels' partners,
# with a twentieth as much weight on its own cost as on the team's, over 300 wide seeds and the 30 steps.
TUNINGS = [
    Tuning(30, 1.55, 3.95, 0.1),
    Tuning(38, 1.6, 4.9, 0.1),
    Tuning(26, 2.15, 3.3, 0.22),
    Tuning(11, 2.05, 3.7, 1),
]
# For a stage that is told nothing. The Retailer always knows the demand.
IN_THE_DARK = {1: Tuning(50, 2.07, 5, 0.17), 2: Tuning(30, 3.2, -0.7, 0.11), 3: Tuning(2, 1.5, 10, 0.55)}
# There, the weight of the latest week in the forecast that it orders, and in the one that sets its stock.
QUICK_WEIGHT, SLOW_WEIGHT = 0.57, 0.41


def planner(view: View) -> Action:
    """Forecasts demand of any shape, shares that forecast with the chain, and damps what it cannot explain."""
    books = books_of(view)
    seen = demand_seen(view)
    outlook = _outlook_from(seen, books.opening_flow) if seen else _heard_outlook(view, books)
    if outlook is None:
        return Action(order=legal_order(_order_in_the_dark(books, IN_THE_DARK[view.stage]), view))
    tuning = TUNINGS[view.stage]
    unmoved = outlook.expected == books.opening_flow and not outlook.scatter
    order = outlook.expected + _mending(books, tuning, outlook.expected, outlook.scatter, unmoved)
    forecast = f"Expect {outlook.expected:.1f} a week, give or take {outlook.scatter:.1f}."
    say = f"{demand_claim(view, outlook.latest)} {forecast}"
    return Action(order=legal_order(order, view), say=say)


def _outlook_from(demand: Sequence[int], opening_flow: int) -> Outlook:
    """A week that is far outside the usual scatter moves the forecast at once. Any other hardly moves it."""
    changes = [abs(after - before) for before, after in pairwise(demand)]
    # Without the largest, so that a single step is not taken for noise.
    scatter = (sum(changes) - max(changes)) / len(changes) if changes else 0.0
    expected, telling = float(opening_flow), TELLING_SURPRISE * scatter
    for units in demand:
        if surprise := units - expected:
            news = surprise * surprise / (surprise * surprise + telling * telling)
            expected += (LEAST_WEIGHT + (1 - LEAST_WEIGHT) * news) * surprise
    return Outlook(demand[-1], expected, scatter)


def _heard_outlook(view: View, books: Books) -> Outlook | None:
    """Another planner's, or a plain figure of demand from anyone. A forecast far above all orders is not believed."""
    said = view.downstream.said
    forecast, claim = _FORECAST.search(said), claimed_demand(said)
    if claim is None:
        return None
    expected, scatter = map(float, forecast.groups()) if forecast else (claim, 0)
    believable = expected <= max(books.incoming) + UNPROVEN * books.scale
    return Outlook(claim, expected, min(scatter, MOST_SCATTER * books.scale)) if believable else None


def _order_in_the_dark(books: Books, tuning: Tuning) -> float:
    """From its own incoming orders, which swing more than the demand behind them."""
    unmoved = set(books.incoming) == {books.opening_flow}
    return books.forecast(QUICK_WEIGHT) + _mending(
        books, tuning, books.forecast(SLOW_WEIGHT), books.scale, unmoved
    )


def _mending(books: Books, tuning: Tuning, expected: float, scatter: float, unmoved: bool) -> float:
    """What it adds to this week's order, to move its stock towards the stock that it wants."""
    weeks = tuning.cover + books.lead_time - 3
    wanted = tuning.reserve * books.scale * unmoved + weeks * expected + tuning.safety * scatter
    return tuning.haste * (wanted - books.net_stock - books.on_order)
