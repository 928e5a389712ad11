"""The ordering rules that neither talk nor listen."""

from cogpit_baselines.bullwhip.people import PRACTICE_WEEKS, Person
from cogpit_baselines.bullwhip.stock import books_of, further_supply_line, legal_order
from cogpit_proto.games.bullwhip import FACTORY
from cogpit_proto.v1.bullwhip_pb2 import Action, View


def base_stock(view: View) -> Action:
    """Forecasts slowly, mends its stock slowly, and keeps the supply line full."""
    books = books_of(view)
    expected = books.forecast(0.1)
    stock_gap = 3 * expected - books.net_stock
    line_gap = books.lead_time * expected - books.on_order
    return Action(order=legal_order(expected + 0.1 * stock_gap + line_gap, view))


def mirror(view: View) -> Action:
    """Orders what was ordered from it."""
    return Action(order=legal_order(view.history[-1].incoming, view))


def sterman(view: View) -> Action:
    """The benchmark of Sterman (1989): orders up to a fixed level."""
    books = books_of(view)
    level = (20 if view.stage == FACTORY else 28) * books.scale + further_supply_line(
        view.stage, view.settings
    )
    wanted = books.opening_flow + level - books.net_stock - books.on_order
    return Action(order=legal_order(books.opening_flow if view.week < PRACTICE_WEEKS else wanted, view))


def novice(view: View) -> Action:
    """The average human of Sterman (1989), who counts only a third of the supply line."""
    return Person(theta=0.36, alpha=0.26, beta=0.34, s_prime=17)(view)
