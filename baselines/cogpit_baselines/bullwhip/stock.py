"""The sums that every ordering rule starts from."""

from typing import NamedTuple

from cogpit_baselines.rounding import round_half_away
from cogpit_proto.v1.bullwhip_pb2 import Settings, View

FACTORY = 3
MAX_ORDER = 500


class Books(NamedTuple):
    lead_time: int
    # By week.
    incoming: list[int]
    # Inventory less backlog.
    net_stock: int
    # Units ordered and not yet arrived, with what a backlogged supplier still owes.
    on_order: int

    def forecast(self, weight: float) -> float:
        """Incoming orders, exponentially smoothed."""
        expected, kept = 4.0, 1 - weight
        for incoming in self.incoming:
            expected = weight * incoming + kept * expected
        return expected


def lead_time(stage: int, settings: Settings) -> int:
    """Weeks from an order to its goods, at best."""
    return 3 if stage == FACTORY else 2 + settings.order_delay


def books_of(view: View) -> Books:
    weeks = view.history[:]
    lead = lead_time(view.stage, view.settings)
    # Week 0's arrival came before the opening supply line, so it is added back.
    opening = 4 * (lead - 1) + weeks[0].arrived
    on_order = opening + sum([week.order - week.arrived for week in weeks])
    return Books(lead, [week.incoming for week in weeks], weeks[-1].inventory - weeks[-1].backlog, on_order)


def legal_order(units: float) -> int:
    return min(MAX_ORDER, max(0, round_half_away(units)))
