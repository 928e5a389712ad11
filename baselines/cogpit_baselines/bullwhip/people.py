"""The 44 people of Sterman (1989), each as the ordering rule that was fitted to their play.

The figures in people.csv are that paper's, as transcribed in jpain3/Taming-the-Bull (MIT licence).
"""

import csv
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cogpit_baselines.bullwhip.stock import books_of, further_supply_line, legal_order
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

    def __call__(self, view: View) -> Action:
        books = books_of(view)
        aim = self.s_prime * books.scale + self.beta * further_supply_line(view.stage, view.settings)
        gap = aim - books.net_stock - self.beta * books.on_order
        wanted = books.forecast(self.theta) + self.alpha * gap
        return Action(order=legal_order(books.opening_flow if view.week < PRACTICE_WEEKS else wanted, view))


@cache
def people_in(role: str) -> list[Person]:
    """By team."""
    with Path(__file__).with_name("people.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["stage"] == role]
    return [Person(*(float(row[name] or 0) for name in Person._fields)) for row in rows]


def crowd(view: View) -> Action:
    """One of the eleven people who played this stage for Sterman (1989). The aliases decide which."""
    people = people_in(view.role)
    aliases = f"{view.downstream.alias} {view.alias} {view.upstream.alias}"
    return people[zlib.crc32(aliases.encode()) % len(people)](view)
