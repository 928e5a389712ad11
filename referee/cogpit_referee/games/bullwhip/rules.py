"""The supply chain, week by week."""

import copy
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple, Self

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

    def playable_copy(self) -> Self:
        """Returns a copy that can advance without changing this chain."""
        other = copy.copy(self)
        other.now, other.costs = self.now.copy(), self.costs.copy()
        other.belts, other.mail = [belt.copy() for belt in self.belts], [mail.copy() for mail in self.mail]
        other.orders = [orders.copy() for orders in self.orders]
        return other

    def demand(self, week: int) -> int:
        return self.demand_path[week if week < len(self.demand_path) else -1]

    def advance(self, wanted: Sequence[int]) -> None:
        """Places the stages' orders, and plays the next week from the Retailer up to the Factory."""
        self.week += 1
        belts, now, max_order, budget = self.belts, self.now, self.terms.max_order, self.terms.order_budget
        incoming = self.demand(self.week)
        for stage, order in enumerate(wanted):
            # An order is cut to fit the guardrails.
            if order > max_order:
                order = max_order
            if budget is not None:
                order = min(order, budget - sum(self.orders[stage]))
            self.orders[stage].append(order)
            now[stage] = week = self._week_after(now[stage], stage, incoming, belts[stage].popleft())
            self.costs[stage] += week.cost
            if stage:
                belts[stage - 1].append(week.shipped)
            if stage == FACTORY:
                belts[stage].append(order)
            else:
                mail = self.mail[stage]
                mail.append(order)
                incoming = mail.popleft()

    def _week_after(self, last: Week, stage: int, incoming: int, arrived: int) -> Week:
        """The stage ships all that it can, and pays for what it then holds or owes."""
        stock, owed = last.inventory + arrived, last.backlog + incoming
        shipped = stock if stock < owed else owed
        inventory, backlog = stock - shipped, owed - shipped
        cost = self.terms.holding_costs[stage] * inventory + self.terms.backlog_costs[stage] * backlog
        return Week(incoming, arrived, shipped, inventory, backlog, cost)
