"""The sums that every ordering rule starts from."""

from typing import NamedTuple

from cogpit_proto.games.bullwhip import FACTORY, lead_time, most_order, on_order
from cogpit_proto.rounding import round_half_away
from cogpit_proto.v1.bullwhip_pb2 import Settings, View

# The rules that have figures of their own were fitted to this flow, and these weeks of shipping and of mail.
USUAL_FLOW, USUAL_SHIPPING, LONGEST_USUAL_MAIL = 4, 2, 2


class Books(NamedTuple):
    """A stage's position, summed from its history."""

    lead_time: int
    # The units a week that flowed through the chain before week 0.
    opening_flow: int
    # By week.
    incoming: list[int]
    # Inventory less backlog.
    net_stock: int
    on_order: int

    @property
    def scale(self) -> float:
        """How many times busier than the usual one the chain is, by which figures in units are multiplied."""
        return max(1, self.opening_flow / USUAL_FLOW)

    def forecast(self, weight: float) -> float:
        """Incoming orders, exponentially smoothed."""
        expected, kept = float(self.opening_flow), 1 - weight
        for incoming in self.incoming:
            expected = weight * incoming + kept * expected
        return expected


def books_of(view: View) -> Books:
    now, settings = view.history[-1], view.settings
    incoming = [week.incoming for week in view.history]
    return Books(
        lead_time(view.stage, settings),
        settings.opening_flow,
        incoming,
        now.inventory - now.backlog,
        on_order(view),
    )


def demand_seen(view: View) -> list[int]:
    """The customers' demand by week, or nothing for a stage that cannot see it."""
    return list(view.demand) if view.stage else [week.incoming for week in view.history]


def further_supply_line(stage: int, settings: Settings) -> int:
    """How many more units are on their way to that stage, at the opening flow, than the usual delays would hold."""
    further_mail = 0 if stage == FACTORY else max(0, settings.order_delay - LONGEST_USUAL_MAIL)
    return settings.opening_flow * (further_mail + settings.shipping_delay[stage] - USUAL_SHIPPING)


def legal_order(units: float, view: View) -> int:
    """One that no guardrail would cut."""
    return min(most_order(view), max(0, round_half_away(units)))
