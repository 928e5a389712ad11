"""The 44 people of Sterman (1989), each as the ordering rule that was fitted to their play.

The figures in people.csv are that paper's, as transcribed in jpain3/Taming-the-Bull (MIT licence).
"""

import csv
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cogpit_proto.games.bullwhip.books import Books, Reply, as_baseline
from cogpit_proto.v1.bullwhip_pb2 import Action, View

# The players were told to order the opening flow for so many weeks.
PRACTICE_WEEKS = 4


class Person(NamedTuple):
    """The names are the paper's."""

    # The weight of the latest week in their forecast.
    theta: float
    # The part of the gap in their stock that they order at once.
    alpha: float
    # The part of the supply line that they count.
    beta: float
    # The stock, with that part of the supply line, that they aim for.
    s_prime: float

    def rule(self, books: Books) -> Reply:
        aim = self.s_prime * books.scale + self.beta * books.further_supply_line()
        gap = aim - books.net_stock - self.beta * books.on_order
        wanted = books.forecast(self.theta) + self.alpha * gap
        return books.legal_order(books.opening_flow if books.week < PRACTICE_WEEKS else wanted), "", ""

    def __call__(self, view: View) -> Action:
        return Action(order=self.rule(Books(view))[0])


@cache
def people_in(role: str) -> list[Person]:
    """By team."""
    with Path(__file__).with_name("people.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["stage"] == role]
    return [Person(*(float(row[name] or 0) for name in Person._fields)) for row in rows]


@as_baseline
def crowd(books: Books) -> Reply:
    """Imitates one of the eleven people who played this stage in Sterman (1989). The seats' aliases decide who."""
    people = people_in(books.role)
    return people[zlib.crc32(" ".join(books.aliases).encode()) % len(people)].rule(books)
