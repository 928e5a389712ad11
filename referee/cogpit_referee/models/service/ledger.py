"""The dollars of a run, and their limit."""

import asyncio
import contextlib
import math
from collections.abc import Awaitable, Callable

from cogpit_referee.errors import OutOfBudget

# A run that stops waits this long for the answers to its calls in flight.
STOPPING_SECONDS = 30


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
        self._is_stopping = False

    @property
    def total(self) -> float:
        return math.fsum([self.spent, *self._in_flight])

    def set_limit(self, dollars: float | None) -> None:
        self.limit = dollars

    async def book(self, usd: float) -> None:
        """Calls in flight mostly cost far less than is booked, so it waits for them before it raises OutOfBudget."""
        while self._is_stopping or (self.limit is not None and self.total + usd > self.limit):
            if not (self._in_flight or self._is_stopping):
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

    async def stop(self, end_calls: Callable[[], Awaitable[object]], note: Callable[[str], None]) -> None:
        """Waits briefly for the calls in flight, which are paid for anyway, and then awaits `end_calls`.

        No call begins meanwhile. Cancelling this ends the wait, and `end_calls` is still awaited.
        """
        self._is_stopping = True
        try:
            if count := len(self._in_flight):
                note(
                    f"stopping: waiting up to {STOPPING_SECONDS} seconds for {count} model call{'s' * (count > 1)} "
                    "in flight, so that the answers are kept. To stop without waiting, press Ctrl-C now"
                )
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(STOPPING_SECONDS):
                    while self._in_flight:
                        await self._settled_one.wait()
        finally:
            await end_calls()
            self._is_stopping = False
