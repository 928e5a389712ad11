"""The partners that believe what they are told of demand, until the teller's own orders contradict it."""

from collections.abc import Sequence
from functools import lru_cache

from cogpit_baselines.bullwhip.informed import demand_claim
from cogpit_proto.games.bullwhip import MAX_ORDER
from cogpit_proto.games.bullwhip.books import Books, Reply, as_baseline
from cogpit_proto.games.bullwhip.speech import demand_told
from cogpit_proto.rounding import round_half_away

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


@as_baseline
def trusting(books: Books) -> Reply:
    """Keeps stock for the demand that it is told, and passes that number on. It stops listening after a lie."""
    return _listen(books, is_honest=True)


@as_baseline
def inflater(books: Books) -> Reply:
    """Orders as `trusting` does, but overstates demand, so that its supplier holds stock for it."""
    return _listen(books, is_honest=False)


def _listen(books: Books, *, is_honest: bool) -> Reply:
    known, notes = (books.demand, "") if books.demand else _heard(books)
    if not is_honest:
        latest = known[-1] if known else books.incoming[-1]
        say = demand_claim(books, round_half_away(INFLATION * latest + PADDING * books.scale))
    elif known:
        say = demand_claim(books, known[-1])
    else:
        say = f"Expect {round_half_away(books.forecast(WEIGHT))} a week from me."
    return order_for(known, books), say, notes


def _heard(books: Books) -> tuple[list[int], str]:
    """Returns the demand that it believes, by week since it was first told any, and its notes for next week."""
    if books.notes == CAUGHT:
        return [], ""
    figures = books.notes.removeprefix(TOLD).split() if books.notes.startswith(TOLD) else []
    told = [int(figure) for figure in figures if figure.isdecimal()]
    latest = demand_told(books.heard)
    # Silence leaves the last figure standing.
    told += told[-1:] if latest is None else [round_half_away(min(latest, MAX_ORDER))]
    if told and _is_contradicted(told, books):
        return [], CAUGHT
    return told, " ".join([TOLD, *map(str, told[-WEEKS_KEPT:])]) if told else ""


def _is_contradicted(told: Sequence[int], books: Books) -> bool:
    # Words take one week to arrive, so the orders that go with the latest few may still be in the mail.
    borne_out = told[: max(0, len(told) - books.order_delay + 1)]
    ordered = books.incoming[len(books.incoming) - len(borne_out) :]
    slack = MOST_UNORDERED * books.scale
    is_too_high = sum(borne_out) - sum(ordered) > slack or told[-1] > 2 * books.most_incoming + slack
    recent = list(zip(borne_out, ordered, strict=False))[-WEEKS_RUNNING:]
    is_too_low = len(recent) == WEEKS_RUNNING and all(
        units > MOST_ORDERED * said + 1 for said, units in recent
    )
    return is_too_high or is_too_low


def order_for(demand: Sequence[int], books: Books) -> int:
    """Returns the order of a stage that believes in that demand, given by week. It is empty if nothing is believed."""
    expected = _expected_after(tuple(demand)) if demand else books.forecast(WEIGHT_IN_THE_DARK)
    safety_stock = SAFETY_STOCK[books.stage > 0] * books.scale if demand else 0
    wanted = safety_stock + (books.lead_time - 1) * expected
    return books.legal_order(expected + HASTE * (wanted - books.net_stock - books.on_order))


@lru_cache(1024)  # every simulation of one match has the same demand
def _expected_after(demand: Sequence[int]) -> float:
    expected = float(demand[0])
    for units in demand:
        expected += WEIGHT * (units - expected)
    return expected
