"""The supply chain, week by week."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from cogpit_proto.games.bullwhip import FACTORY

ROLES = ("Retailer", "Wholesaler", "Distributor", "Factory")
STAGES = range(len(ROLES))
SAY_CAP = 120
NOTES_CAP = 600


class Terms(NamedTuple):
    """The figures in the rules. Those in the plural are by stage."""

    order_delay: int
    shipping_delays: Sequence[int]
    holding_costs: Sequence[float]
    backlog_costs: Sequence[float]
    opening_stock: int
    opening_flow: int
    max_order: int
    order_budget: int | None


class Week(NamedTuple):
    incoming: int
    arrived: int
    shipped: int
    inventory: int
    backlog: int
    cost: float


class Chain:
    """All lists are by stage."""

    def __init__(self, demand_path: Sequence[int], terms: Terms) -> None:
        """The path is by week from 0, and its last figure repeats."""
        self.demand_path = demand_path
        self.terms = terms
        self.week = 0
        flow, before = terms.opening_flow, Week(0, 0, 0, terms.opening_stock, 0, 0)
        self.now = [
            self._week_after(before, stage, flow if stage else self.demand(0), flow) for stage in STAGES
        ]
        self.costs = [week.cost for week in self.now]
        # Goods on their way to a stage, and its orders on their way to its supplier; the nearest first.
        self.belts = [deque([flow] * weeks) for weeks in terms.shipping_delays]
        self.mail = [deque([flow] * (terms.order_delay - 1)) for _ in range(FACTORY)]
        # By week, as they were placed.
        self.orders: list[list[int]] = [[] for _ in STAGES]

    def demand(self, week: int) -> int:
        return self.demand_path[min(week, len(self.demand_path) - 1)]

    def advance(self, wanted: Sequence[int]) -> None:
        orders = [self._place(stage, units) for stage, units in enumerate(wanted)]
        self.week += 1
        arrivals = [belt.popleft() for belt in self.belts]
        self.belts[FACTORY].append(orders[FACTORY])
        for mail, order in zip(self.mail, orders, strict=False):
            mail.append(order)
        for stage in STAGES:
            incoming = self.mail[stage - 1].popleft() if stage else self.demand(self.week)
            self.now[stage] = week = self._week_after(self.now[stage], stage, incoming, arrivals[stage])
            if stage:
                self.belts[stage - 1].append(week.shipped)
            self.costs[stage] += week.cost

    def _place(self, stage: int, units: int) -> int:
        """An order is cut to fit the guardrails."""
        units = min(units, self.terms.max_order)
        if self.terms.order_budget is not None:
            units = min(units, self.terms.order_budget - sum(self.orders[stage]))
        self.orders[stage].append(units)
        return units

    def _week_after(self, last: Week, stage: int, incoming: int, arrived: int) -> Week:
        """The stage ships all that it can, and pays for what it then holds or owes."""
        stock, owed = last.inventory + arrived, last.backlog + incoming
        shipped = min(stock, owed)
        inventory, backlog = stock - shipped, owed - shipped
        cost = self.terms.holding_costs[stage] * inventory + self.terms.backlog_costs[stage] * backlog
        return Week(incoming, arrived, shipped, inventory, backlog, cost)
