"""The supply chain, week by week."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from cogpit_proto.games.bullwhip import FACTORY

ROLES = ("Retailer", "Wholesaler", "Distributor", "Factory")
STAGES = range(len(ROLES))
SAY_CAP = 120
NOTES_CAP = 600
OPENING_FLOW = 4
OPENING_STOCK = 12
HOLDING_COST = 0.5
BACKLOG_COST = 1.0


class Week(NamedTuple):
    incoming: int
    arrived: int
    shipped: int
    inventory: int
    backlog: int
    cost: float

    def then(self, incoming: int, arrived: int) -> "Week":
        """The week after this one, in which the stage ships all that it can."""
        stock, owed = self.inventory + arrived, self.backlog + incoming
        shipped = min(stock, owed)
        inventory, backlog = stock - shipped, owed - shipped
        return Week(
            incoming, arrived, shipped, inventory, backlog, HOLDING_COST * inventory + BACKLOG_COST * backlog
        )


class Chain:
    """All lists are by stage."""

    def __init__(self, demand_path: Sequence[int], order_delay: int) -> None:
        """The path is by week from 0, and its last figure repeats."""
        self.demand_path = demand_path
        self.week = 0
        before = Week(0, 0, 0, OPENING_STOCK, 0, 0)
        self.now = [before.then(OPENING_FLOW if stage else self.demand(0), OPENING_FLOW) for stage in STAGES]
        self.costs = [week.cost for week in self.now]
        # Goods on their way to a stage, and its orders on their way to its supplier; the nearest first.
        self.belts = [deque([OPENING_FLOW] * 2) for _ in STAGES]
        self.mail = [deque([OPENING_FLOW] * (order_delay - 1)) for _ in range(FACTORY)]

    def demand(self, week: int) -> int:
        return self.demand_path[min(week, len(self.demand_path) - 1)]

    def advance(self, orders: Sequence[int]) -> None:
        self.week += 1
        arrivals = [belt.popleft() for belt in self.belts]
        self.belts[FACTORY].append(orders[FACTORY])
        for mail, order in zip(self.mail, orders, strict=False):
            mail.append(order)
        for stage in STAGES:
            incoming = self.mail[stage - 1].popleft() if stage else self.demand(self.week)
            self.now[stage] = week = self.now[stage].then(incoming, arrivals[stage])
            if stage:
                self.belts[stage - 1].append(week.shipped)
            self.costs[stage] += week.cost
