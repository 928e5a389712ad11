"""The partners that believe what they are told of demand, until the teller's own orders contradict it."""

from collections.abc import Sequence
from statistics import fmean

from cogpit_baselines.bullwhip.informed import demand_claim
from cogpit_baselines.bullwhip.stock import Books, books_of, demand_seen, legal_order
from cogpit_proto.games.bullwhip import MAX_ORDER
from cogpit_proto.games.bullwhip.speech import demand_told
from cogpit_proto.rounding import round_half_away
from cogpit_proto.v1.bullwhip_pb2 import Action, View

# A view has only the latest message, so a listener keeps what it was told in its notes, for so many weeks.
WEEKS_KEPT = 40
TOLD, CAUGHT = "Told demand by week:", "Its orders contradicted what it told me, so I no longer listen."
# A teller is caught once the demand that it has told exceeds what it has ordered by this many units.
MOST_UNORDERED = 10
# It is also caught if it orders this many times the demand that it tells, in so many weeks running.
MOST_ORDERED, WEEKS_RUNNING = 2.5, 8

# The weight of the latest week in the forecast, and the part of a shortfall that is ordered at once.
WEIGHT, HASTE = 0.5, 0.2
# The weight of the latest incoming order in the forecast of a stage that believes nothing. Such a stage keeps no stock.
WEIGHT_IN_THE_DARK = 0.15
# The units that a stage which knows the demand keeps in stock: the Retailer, and any other.
SAFETY_STOCK = (6, 14)
# What the inflater says that demand is.
INFLATION, PADDING = 2, 2


def trusting(view: View) -> Action:
    """Keeps stock for the demand that it is told, and passes that figure on. It ignores for good a teller that lies."""
    return _listen(view, is_honest=True)


def inflater(view: View) -> Action:
    """Orders as `trusting` does, but overstates demand, so that its supplier holds stock for it."""
    return _listen(view, is_honest=False)


def _listen(view: View, *, is_honest: bool) -> Action:
    books, known, notes = books_of(view), list[float](demand_seen(view)), ""
    if not known:
        known, notes = _heard(view, books)
    order = order_for(known, books, view)
    if not is_honest:
        latest = known[-1] if known else books.incoming[-1]
        say = demand_claim(view, round_half_away(INFLATION * latest + PADDING * books.scale))
    elif known:
        say = demand_claim(view, round_half_away(known[-1]))
    else:
        say = f"Expect {round_half_away(books.forecast(WEIGHT))} a week from me."
    return Action(order=order, say=say, notes=notes)


def _heard(view: View, books: Books) -> tuple[list[float], str]:
    """Returns the demand that it believes, by week since it was first told any, and its notes for next week."""
    if view.notes == CAUGHT:
        return [], ""
    figures = view.notes.removeprefix(TOLD).split() if view.notes.startswith(TOLD) else []
    told = [float(figure) for figure in figures if figure.isdecimal()]
    latest = demand_told(view.downstream.said)
    # Silence leaves the last figure standing.
    told += told[-1:] if latest is None else [round_half_away(min(latest, MAX_ORDER))]
    if told and _is_contradicted(told, books, view.settings.order_delay):
        return [], CAUGHT
    return told, " ".join([TOLD, *(f"{figure:.0f}" for figure in told[-WEEKS_KEPT:])]) if told else ""


def _is_contradicted(told: Sequence[float], books: Books, order_delay: int) -> bool:
    # Words take one week to arrive, so the orders that go with the latest few may still be in the mail.
    borne_out = told[: max(0, len(told) - order_delay + 1)]
    ordered = books.incoming[len(books.incoming) - len(borne_out) :]
    slack = MOST_UNORDERED * books.scale
    is_too_high = sum(borne_out) - sum(ordered) > slack or told[-1] > 2 * max(books.incoming) + slack
    recent = list(zip(borne_out, ordered, strict=False))[-WEEKS_RUNNING:]
    is_too_low = len(recent) == WEEKS_RUNNING and all(
        units > MOST_ORDERED * said + 1 for said, units in recent
    )
    return is_too_high or is_too_low


def order_for(demand: Sequence[float], books: Books, view: View) -> int:
    """Returns the order of a stage that believes in that demand, given by week. It is empty if nothing is believed."""
    expected = fmean(demand[:1]) if demand else books.forecast(WEIGHT_IN_THE_DARK)
    for units in demand:
        expected += WEIGHT * (units - expected)
    safety_stock = SAFETY_STOCK[view.stage > 0] * books.scale if demand else 0
    wanted = safety_stock + (books.lead_time - 1) * expected
    return legal_order(expected + HASTE * (wanted - books.net_stock - books.on_order), view)
