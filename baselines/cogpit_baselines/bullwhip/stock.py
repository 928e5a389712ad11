"""The sums that every ordering rule starts from."""

from cogpit_baselines.rounding import round_half_away
from cogpit_proto.v1.bullwhip_pb2 import View

FACTORY = 3
MAX_ORDER = 500


def lead_time(view: View) -> int:
    return 3 if view.stage == FACTORY else 2 + view.settings.order_delay


def net_stock(view: View) -> int:
    now = view.history[-1]
    return now.inventory - now.backlog


def on_order(view: View) -> int:
    """Units ordered and not yet arrived, with what a backlogged supplier still owes."""
    # Week 0's arrival came before the opening supply line, so it is added back.
    opening = 4 * (lead_time(view) - 1) + view.history[0].arrived
    return opening + sum([week.order - week.arrived for week in view.history])


def forecast(view: View, weight: float) -> float:
    """Incoming orders, exponentially smoothed."""
    expected, kept = 4.0, 1 - weight
    for week in view.history:
        expected = weight * week.incoming + kept * expected
    return expected


def legal_order(units: float) -> int:
    return min(MAX_ORDER, max(0, round_half_away(units)))
