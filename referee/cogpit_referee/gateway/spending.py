"""The limit on dollars."""

import itertools
import math
from typing import Protocol


class Spending(Protocol):
    """Dollars that may be spent. A call is reserved at its worst, and then settled."""

    limit: float | None

    def reserve(self, usd: float) -> int | None:
        """A ticket, or None if the sum would pass the limit."""

    def settle(self, ticket: int, usd: float | None) -> None:
        """With None, the cost is unknown, and the call stays booked at its worst."""


class MatchSpending:
    """That of a single match, kept in memory."""

    def __init__(self, limit: float | None = None) -> None:
        self.limit = limit
        self._charges: dict[int, float] = {}
        self._tickets = itertools.count()

    def reserve(self, usd: float) -> int | None:
        if self.limit is not None and math.fsum(self._charges.values()) + usd > self.limit:
            return None
        ticket = next(self._tickets)
        self._charges[ticket] = usd
        return ticket

    def settle(self, ticket: int, usd: float | None) -> None:
        if usd is not None:
            self._charges[ticket] = usd
