"""A stage's books: the running totals from which an ordering rule decides.

A player works them out from its view. The game also keeps them up to date week by week, so that it can simulate
ordering rules without building any view. That is several times quicker, and a late week takes no longer than the first.
"""

from collections.abc import Callable
from typing import Protocol, Self, cast

from cogpit_proto.games.bullwhip import FACTORY, budget_left, lead_time, on_order
from cogpit_proto.rounding import round_half_away
from cogpit_proto.v1.bullwhip_pb2 import Action, View

# The rules that have figures of their own were fitted to this flow, and to these weeks of shipping and of mail.
USUAL_FLOW, USUAL_SHIPPING, LONGEST_USUAL_MAIL = 4, 2, 2


class Books:
    """What one stage knows, in the form that ordering rules need."""

    def __init__(self, view: View) -> None:
        settings, stage, history = view.settings, view.stage, view.history
        first, now = history[0], history[-1]
        self.settings, self.stage, self.role = settings, stage, view.role
        self.aliases = view.downstream.alias, view.alias, view.upstream.alias
        self.lead_time, self.order_delay = lead_time(stage, settings), settings.order_delay
        self.shares_demand = settings.share_demand
        # The units a week that flowed through the chain before week 0, and the stock that the stage had then.
        self.opening_flow = settings.opening_flow
        self.opening_stock = first.inventory - first.backlog + first.incoming - first.arrived
        # How many times busier than the usual chain this one is. A rule multiplies its figures in units by it.
        self.scale = max(1, self.opening_flow / USUAL_FLOW)

        self.week = view.week
        # The incoming orders by week, and the smallest and the largest of them.
        self.incoming = [week.incoming for week in history]
        self.least_incoming, self.most_incoming = min(self.incoming), max(self.incoming)
        # The customers' demand by week. It is empty for a stage that cannot see it.
        self.demand = list(view.demand if stage else self.incoming)
        # Inventory minus backlog.
        self.net_stock = now.inventory - now.backlog
        self.on_order = on_order(view)
        # The largest order that would not be cut this week.
        self.most_order = settings.max_order
        self._budget = budget_left(view) if settings.HasField("order_budget") else None
        self._spend(0)
        # What the stage's customer said last week, and the stage's own notes.
        self.heard, self.notes = view.downstream.said, view.notes
        # By weight, the forecasts that have been asked for.
        self._forecasts: dict[float, float] = {}

    def copy(self) -> Self:
        # Setting each attribute keeps Python's quick access to them, which `copy.copy` would lose.
        other = object.__new__(type(self))
        for name, value in vars(self).items():
            setattr(other, name, value)
        other.incoming, other.demand = self.incoming.copy(), self.demand.copy()
        other._forecasts = self._forecasts.copy()
        return other

    def add_week(self, placed: int, incoming: int, arrived: int, net_stock: int, demand: int) -> None:
        """Enters the order that the stage has just placed, and the figures of the week that follows."""
        self.week += 1
        self.incoming.append(incoming)
        if incoming < self.least_incoming:
            self.least_incoming = incoming
        elif incoming > self.most_incoming:
            self.most_incoming = incoming
        if self.demand:
            self.demand.append(demand)
        self.net_stock = net_stock
        self.on_order += placed - arrived
        if self._budget is not None:
            self._spend(placed)
        forecasts = self._forecasts
        for weight in forecasts:
            forecasts[weight] = _smoothed(forecasts[weight], incoming, weight)

    def _spend(self, units: int) -> None:
        if self._budget is not None:
            self._budget -= units
            self.most_order = min(self.most_order, self._budget)

    def forecast(self, weight: float) -> float:
        """Returns the incoming orders, exponentially smoothed. `weight` is that of the latest week."""
        if weight not in self._forecasts:
            expected = float(self.opening_flow)
            for incoming in self.incoming:
                expected = _smoothed(expected, incoming, weight)
            self._forecasts[weight] = expected
        return self._forecasts[weight]

    def further_supply_line(self) -> int:
        """Returns how many more units are on their way to the stage, at the opening flow, than with usual delays."""
        further_mail = 0 if self.stage == FACTORY else max(0, self.order_delay - LONGEST_USUAL_MAIL)
        further_shipping = self.settings.shipping_delay[self.stage] - USUAL_SHIPPING
        return self.opening_flow * (further_mail + further_shipping)

    def legal_order(self, units: float) -> int:
        """Returns the nearest whole order that no guardrail would cut."""
        if units <= 0:
            return 0
        return round_half_away(units) if units < self.most_order else self.most_order


def _smoothed(expected: float, latest: int, weight: float) -> float:
    return weight * latest + (1 - weight) * expected


# A stage's order, what it says to its neighbours, and its notes. A rule keeps all three within the game's limits.
Reply = tuple[int, str, str]
Rule = Callable[[Books], Reply]


class RuleBaseline(Protocol):
    """A baseline that is written as an ordering rule."""

    rule: Rule

    def __call__(self, view: View) -> Action: ...


def as_baseline(rule: Rule) -> RuleBaseline:
    """Returns the ordering rule as a function of a view, which is what any baseline is."""

    def baseline(view: View) -> Action:
        order, say, notes = rule(Books(view))
        return Action(order=order, say=say, notes=notes)

    # `functools.wraps` would also give it the rule's signature, which is not its own.
    for name in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(baseline, name, getattr(rule, name))
    vars(baseline)["rule"] = rule
    return cast(RuleBaseline, baseline)
