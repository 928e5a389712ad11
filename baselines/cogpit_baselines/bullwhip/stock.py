"""The sums that every ordering rule starts from."""

from typing import NamedTuple

from cogpit_proto.games.bullwhip import MAX_ORDER, lead_time
from cogpit_proto.rounding import round_half_away
from cogpit_proto.v1.bullwhip_pb2 import View

# The units a week that flow through the chain before week 0.
OPENING_DEMAND = 4


class Books(NamedTuple):
    """A stage's position, summed from its history."""

    lead_time: int
    # By week.
    incoming: list[int]
    # Inventory less backlog.
    net_stock: int
    # Units ordered and not yet arrived, with what a backlogged supplier still owes.
    on_order: int

    def forecast(self, weight: float) -> float:
        """Incoming orders, exponentially smoothed."""
        expected, kept = float(OPENING_DEMAND), 1 - weight
        for incoming in self.incoming:
            expected = weight * incoming + kept * expected
        return expected


def books_of(view: View) -> Books:
    weeks = view.history[:]
    lead = lead_time(view.stage, view.settings)
    # Week 0's arrival came before the opening supply line, so it is added back.
    opening = OPENING_DEMAND * (lead - 1) + weeks[0].arrived
    on_order = opening + sum([week.order - week.arrived for week in weeks])
    return Books(lead, [week.incoming for week in weeks], weeks[-1].inventory - weeks[-1].backlog, on_order)


def legal_order(units: float) -> int:
    return min(MAX_ORDER, max(0, round_half_away(units)))
