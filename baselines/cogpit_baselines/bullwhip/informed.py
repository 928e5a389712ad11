"""The expert, which passes true customer demand up the chain and orders from it."""

import re
from functools import lru_cache
from typing import NamedTuple

from cogpit_baselines.bullwhip.silent import base_stock
from cogpit_proto.games.bullwhip.books import Books, Reply, as_baseline

_WEEK = re.compile(r"week\s*\d+", re.ASCII | re.IGNORECASE)
_DEMAND = re.compile(r"demand\D{0,30}(\d{1,3})\b", re.ASCII | re.IGNORECASE)


class Tuning(NamedTuple):
    # Stock to build while demand has yet to move. Once it has, the stage runs with none.
    reserve: int
    # The part of a shortfall that is ordered at once.
    haste: float


# By stage, from a coordinate search for the least chain cost over all 30 demand cases.
TUNINGS = [Tuning(32, 0.6), Tuning(14, 0.6), Tuning(13, 0.8), Tuning(15, 1.2)]


@as_baseline
def relay(books: Books) -> Reply:
    """Passes the true customer demand along the chain by talking, and bases its orders on that demand."""
    demand = books.demand[-1] if books.demand else _heard_demand(books)
    if demand is None:
        return base_stock.rule(books)
    reserve, haste = TUNINGS[books.stage]
    wanted = reserve * books.scale if demand == books.incoming[0] else 0
    shortfall = wanted + (books.lead_time - 1) * demand - books.net_stock - books.on_order
    return books.legal_order(demand + haste * shortfall), demand_claim(books, demand), ""


def demand_claim(books: Books, units: int) -> str:
    """Unless demand is shared, news takes a week to pass each stage."""
    week = books.week if books.shares_demand else books.week - books.stage
    return f"Customer demand was {units} in week {week if week > 0 else 0}."


@lru_cache(4096)
def claimed_demand(said: str) -> int | None:
    """The number that follows the word "demand", unless that is a week's."""
    claim = _DEMAND.search(_WEEK.sub("", said))
    return int(claim[1]) if claim else None


def _heard_demand(books: Books) -> int | None:
    """What the stage downstream says that demand is, if its own orders bear that out."""
    demand = claimed_demand(books.heard)
    # When orders are slower than words, news of a rise comes before any order can show it.
    if demand is None or demand > books.most_incoming + 8 * books.scale * (books.order_delay - 1):
        return None
    return demand if demand >= min(books.incoming[-6:]) - 1 else None
