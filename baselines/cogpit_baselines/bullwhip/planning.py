"""The expert for demand of unknown shape. The Retailer forecasts it, and each stage passes the forecast on."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from cogpit_baselines.bullwhip.informed import claimed_demand, demand_claim
from cogpit_proto.games.bullwhip.books import Books, Reply, as_baseline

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


@as_baseline
def planner(books: Books) -> Reply:
    """Forecasts demand of any shape, and tells its neighbours the forecast. It reacts only partly to surprises."""
    outlook = (
        _outlook_from(tuple(books.demand), books.opening_flow) if books.demand else _heard_outlook(books)
    )
    if outlook is None:
        return books.legal_order(_order_in_the_dark(books, IN_THE_DARK[books.stage])), "", ""
    latest, expected, scatter = outlook
    unmoved = expected == books.opening_flow and not scatter
    order = expected + _mending(books, TUNINGS[books.stage], expected, scatter, unmoved)
    return books.legal_order(order), f"{demand_claim(books, latest)} {_in_words(expected, scatter)}", ""


@lru_cache(4096)
def _in_words(expected: float, scatter: float) -> str:
    return f"Expect {expected:.1f} a week, give or take {scatter:.1f}."


@lru_cache(1024)  # every simulation of one match has the same demand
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


def _heard_outlook(books: Books) -> Outlook | None:
    """Another planner's, or a plain figure of demand from anyone. A forecast far above all orders is not believed."""
    outlook = _outlook_in(books.heard, MOST_SCATTER * books.scale)
    return outlook if outlook and outlook.expected <= books.most_incoming + UNPROVEN * books.scale else None


@lru_cache(4096)
def _outlook_in(said: str, most_scatter: float) -> Outlook | None:
    forecast, claim = _FORECAST.search(said), claimed_demand(said)
    if claim is None:
        return None
    expected, scatter = map(float, forecast.groups()) if forecast else (claim, 0)
    return Outlook(claim, expected, min(scatter, most_scatter))


def _order_in_the_dark(books: Books, tuning: Tuning) -> float:
    """From its own incoming orders, which swing more than the demand behind them."""
    unmoved = books.least_incoming == books.most_incoming == books.opening_flow
    return books.forecast(QUICK_WEIGHT) + _mending(
        books, tuning, books.forecast(SLOW_WEIGHT), books.scale, unmoved
    )


def _mending(books: Books, tuning: Tuning, expected: float, scatter: float, unmoved: bool) -> float:
    """What it adds to this week's order, to move its stock towards the stock that it wants."""
    reserve, cover, safety, haste = tuning
    wanted = reserve * books.scale * unmoved + (cover + books.lead_time - 3) * expected + safety * scatter
    return haste * (wanted - books.net_stock - books.on_order)
