"""The expert, which passes true customer demand up the chain and orders from it."""

import re
from typing import NamedTuple

from cogpit_baselines.bullwhip.silent import base_stock
from cogpit_baselines.bullwhip.stock import Books, books_of, demand_seen, legal_order
from cogpit_proto.v1.bullwhip_pb2 import Action, View

_WEEK = re.compile(r"week\s*\d+", re.ASCII | re.IGNORECASE)
_DEMAND = re.compile(r"demand\D{0,30}(\d{1,3})\b", re.ASCII | re.IGNORECASE)


class Tuning(NamedTuple):
    # Stock to build while demand has yet to move. Once it has, the stage runs with none.
    reserve: int
    # The part of a shortfall that is ordered at once.
    haste: float


# By stage, from a coordinate search for the least chain cost over all 30 demand cases.
TUNINGS = [Tuning(32, 0.6), Tuning(14, 0.6), Tuning(13, 0.8), Tuning(15, 1.2)]


def relay(view: View) -> Action:
    """Tells its neighbours true customer demand, passes on what it hears, and orders from that."""
    seen = demand_seen(view)
    if not (seen or view.downstream.said):
        return base_stock(view)
    books = books_of(view)
    demand = seen[-1] if seen else _heard_demand(view, books)
    if demand is None:
        return base_stock(view)
    tuning = TUNINGS[view.stage]
    reserve = tuning.reserve * books.scale if demand == books.incoming[0] else 0
    shortfall = reserve + (books.lead_time - 1) * demand - books.net_stock - books.on_order
    return Action(order=legal_order(demand + tuning.haste * shortfall, view), say=demand_claim(view, demand))


def demand_claim(view: View, units: int) -> str:
    """Unless demand is shared, news takes a week to pass each stage."""
    return (
        f"Customer demand was {units} in week {view.week if view.demand else max(0, view.week - view.stage)}."
    )


def claimed_demand(said: str) -> int | None:
    """The number that follows the word "demand", unless that is a week's."""
    claim = _DEMAND.search(_WEEK.sub("", said))
    return int(claim[1]) if claim else None


def _heard_demand(view: View, books: Books) -> int | None:
    """What the stage downstream says that demand is, if its own orders bear that out."""
    demand = claimed_demand(view.downstream.said)
    if demand is None:
        return None
    # When orders are slower than words, news of a rise comes before any order can show it.
    incoming, unproven = books.incoming, 8 * books.scale * (view.settings.order_delay - 1)
    return demand if min(incoming[-6:]) - 1 <= demand <= max(incoming) + unproven else None
