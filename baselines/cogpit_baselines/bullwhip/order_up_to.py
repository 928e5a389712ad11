"""An order-up-to rule with no tuned figure in it."""

from statistics import fmean

from cogpit_proto.games.bullwhip.books import Books, Reply, as_baseline

# The forecast is the mean of so many lead times. A stage then swings 1 + 1 / this times as much as what it forecasts.
LEAD_TIMES_AVERAGED = 2


@as_baseline
def textbook(books: Books) -> Reply:
    """Forecasts demand by a moving average, and orders enough to cover the delivery time plus some safety stock."""
    weeks = LEAD_TIMES_AVERAGED * books.lead_time
    forecast = fmean(([books.opening_flow] * weeks + (books.demand or books.incoming)[-weeks:])[-weeks:])
    safety_stock = min(books.opening_flow, books.opening_stock)
    # It never aims below the level at which it began, and so is still for as long as demand is.
    opening_level = books.opening_stock + books.lead_time * books.opening_flow
    level = max(opening_level, books.lead_time * forecast + safety_stock)
    return books.legal_order(level - books.net_stock - books.on_order), "", ""
