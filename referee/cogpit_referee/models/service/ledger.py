"""The dollars of a run, and their limit."""

import asyncio
import math
from collections.abc import Callable

from cogpit_referee.errors import OutOfBudget


class Ledger:
    """A call is booked at its worst before it is made, and settled afterwards, so a kill never loses a cost."""

    def __init__(
        self, limit: float | None = None, spent: float = 0, save: Callable[[float], None] = lambda total: None
    ) -> None:
        """`spent` is what earlier runs booked. `save` is given the total whenever that changes."""
        self.limit = limit
        # This leaves out the calls in flight.
        self.spent = spent
        self.largest_booking = 0.0
        self._save = save
        self._in_flight: list[float] = []
        self._settled_one = asyncio.Event()

    @property
    def total(self) -> float:
        return math.fsum([self.spent, *self._in_flight])

    def set_limit(self, dollars: float | None) -> None:
        self.limit = dollars

    async def book(self, usd: float) -> None:
        """Calls in flight mostly cost far less than is booked, so it waits for them before it raises OutOfBudget."""
        while self.limit is not None and self.total + usd > self.limit:
            if not self._in_flight:
                raise OutOfBudget("--max-spend")
            await self._settled_one.wait()
        self._save(self.total + usd)
        self._in_flight.append(usd)
        self.largest_booking = max(self.largest_booking, usd)

    def settle(self, booked: float, cost: float | None) -> None:
        """A call whose cost is unknown stays at what was booked for it."""
        self._in_flight.remove(booked)
        self.spent += booked if cost is None else cost
        self._settled_one.set()
        self._settled_one = asyncio.Event()
        self._save(self.total)
