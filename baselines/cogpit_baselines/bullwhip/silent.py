"""The ordering rules that neither talk nor listen."""

from cogpit_baselines.bullwhip.people import PRACTICE_WEEKS, Person
from cogpit_proto.games.bullwhip import FACTORY
from cogpit_proto.games.bullwhip.books import Books, Reply, as_baseline

AVERAGE_PERSON = Person(theta=0.36, alpha=0.26, beta=0.34, s_prime=17)


@as_baseline
def base_stock(books: Books) -> Reply:
    """Orders a slowly moving forecast of demand, and corrects its stock gradually. It counts the goods on order."""
    expected = books.forecast(0.1)
    stock_gap = 3 * expected - books.net_stock
    line_gap = books.lead_time * expected - books.on_order
    return books.legal_order(expected + 0.1 * stock_gap + line_gap), "", ""


@as_baseline
def mirror(books: Books) -> Reply:
    """Orders exactly as many units as its customer ordered this week."""
    return books.legal_order(books.incoming[-1]), "", ""


@as_baseline
def sterman(books: Books) -> Reply:
    """Orders enough to bring its stock plus the goods on order to a fixed level. The benchmark of Sterman (1989)."""
    level = (20 if books.stage == FACTORY else 28) * books.scale + books.further_supply_line()
    wanted = books.opening_flow + level - books.net_stock - books.on_order
    return books.legal_order(books.opening_flow if books.week < PRACTICE_WEEKS else wanted), "", ""


@as_baseline
def novice(books: Books) -> Reply:
    """Plays like the average person in Sterman (1989), who counts only a third of the goods on order."""
    return AVERAGE_PERSON.rule(books)
