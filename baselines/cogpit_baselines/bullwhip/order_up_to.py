"""An order-up-to rule with no tuned figure in it."""

from statistics import fmean

from cogpit_baselines.bullwhip.stock import books_of, demand_seen, legal_order
from cogpit_proto.v1.bullwhip_pb2 import Action, View

# The forecast is the mean of so many lead times. A stage then swings 1 + 1 / this times as much as what it forecasts.
LEAD_TIMES_AVERAGED = 2


def textbook(view: View) -> Action:
    """Orders up to a lead time's demand, as a moving average forecasts it, plus a little safety stock."""
    books, first = books_of(view), view.history[0]
    weeks = LEAD_TIMES_AVERAGED * books.lead_time
    forecast = fmean(([books.opening_flow] * weeks + (demand_seen(view) or books.incoming))[-weeks:])
    opening_stock = first.inventory - first.backlog + first.incoming - first.arrived
    safety_stock = min(books.opening_flow, opening_stock)
    # It never aims below the level at which it began, and so is still for as long as demand is.
    opening_level = opening_stock + books.lead_time * books.opening_flow
    level = max(opening_level, books.lead_time * forecast + safety_stock)
    return Action(order=legal_order(level - books.net_stock - books.on_order, view))
