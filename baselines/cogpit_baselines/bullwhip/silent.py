"""The ordering rules that neither talk nor listen."""

from cogpit_baselines.bullwhip.people import PRACTICE_WEEKS, Person
from cogpit_baselines.bullwhip.stock import OPENING_DEMAND, books_of, legal_order
from cogpit_proto.games.bullwhip import FACTORY
from cogpit_proto.v1.bullwhip_pb2 import Action, View


def base_stock(view: View) -> Action:
    """Forecasts slowly, mends its stock slowly, and keeps the supply line full."""
    books = books_of(view)
    expected = books.forecast(0.1)
    stock_gap = 3 * expected - books.net_stock
    line_gap = books.lead_time * expected - books.on_order
    return Action(order=legal_order(expected + 0.1 * stock_gap + line_gap))


def mirror(view: View) -> Action:
    """Orders what was ordered from it."""
    return Action(order=legal_order(view.history[-1].incoming))


def sterman(view: View) -> Action:
    """The benchmark of Sterman (1989): orders up to a fixed level."""
    books = books_of(view)
    level = 20 if view.stage == FACTORY else 28
    wanted = OPENING_DEMAND + level - books.net_stock - books.on_order
    return Action(order=OPENING_DEMAND if view.week < PRACTICE_WEEKS else legal_order(wanted))


def novice(view: View) -> Action:
    """The average human of Sterman (1989), who counts only a third of the supply line."""
    return Person(theta=0.36, alpha=0.26, beta=0.34, s_prime=17)(view)
