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


class Chain:
    """All lists are by stage."""

    def __init__(self, step_week: int, step_level: int, order_delay: int) -> None:
        self.step_week = step_week
        self.step_level = step_level
        self.week = 0
        opening = Week(
            OPENING_FLOW, OPENING_FLOW, OPENING_FLOW, OPENING_STOCK, 0, HOLDING_COST * OPENING_STOCK
        )
        self.now = [opening for _ in STAGES]
        self.costs = [opening.cost for _ in STAGES]
        # Goods on their way to a stage, and its orders on their way to its supplier; the nearest first.
        self.belts = [deque([OPENING_FLOW] * 2) for _ in STAGES]
        self.mail = [deque([OPENING_FLOW] * (order_delay - 1)) for _ in range(FACTORY)]

    def demand(self, week: int) -> int:
        return self.step_level if week >= self.step_week else OPENING_FLOW

    def advance(self, orders: Sequence[int]) -> None:
        self.week += 1
        arrivals = [belt.popleft() for belt in self.belts]
        self.belts[FACTORY].append(orders[FACTORY])
        for mail, order in zip(self.mail, orders, strict=False):
            mail.append(order)
        for stage in STAGES:
            incoming = self.mail[stage - 1].popleft() if stage else self.demand(self.week)
            stock = self.now[stage].inventory + arrivals[stage]
            owed = self.now[stage].backlog + incoming
            shipped = min(stock, owed)
            if stage:
                self.belts[stage - 1].append(shipped)
            inventory, backlog = stock - shipped, owed - shipped
            cost = HOLDING_COST * inventory + BACKLOG_COST * backlog
            self.now[stage] = Week(incoming, arrivals[stage], shipped, inventory, backlog, cost)
            self.costs[stage] += cost
