"""When a call in flight has run out of time.

A server with few slots takes calls in the order in which they came. While it is still answering those that were
sent earlier, this one may only be queueing, so its clock starts again.
"""

import asyncio
import contextlib
import itertools
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import NamedTuple

# Far more than end within one clock at a server that queues.
ENDINGS_KEPT = 4096


class _Ending(NamedTuple):
    number: int
    time: float
    answered: bool


@dataclass
class Deadline:
    """That of one call."""

    number: int
    began: float
    # Its caller sets this.
    answered: bool = False
    expired: bool = False
    # Whether it had reached the model by then, and was not stuck behind an earlier call that hung.
    had_its_turn: bool = False


class Deadlines:
    """Those of one model's calls."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._numbers = itertools.count()
        self._in_flight: set[int] = set()
        # The most calls that the server has been seen to work on at once.
        self._slots = 1
        self._endings: deque[_Ending] = deque(maxlen=ENDINGS_KEPT)

    @contextlib.asynccontextmanager
    async def within(self, seconds: float) -> AsyncIterator[Deadline]:
        """The block is cut short, with no exception, once the deadline has expired."""
        deadline = Deadline(next(self._numbers), self._loop.time())
        timer: asyncio.TimerHandle

        def look() -> None:
            nonlocal timer
            started, deadline.had_its_turn = self._start_of(deadline)
            if (left := started + seconds - self._loop.time()) > 0.001:
                timer = self._loop.call_later(left, look)
            else:
                timeout.reschedule(self._loop.time())

        self._in_flight.add(deadline.number)
        timer = self._loop.call_later(seconds, look)
        try:
            async with asyncio.timeout(None) as timeout:
                yield deadline
        except TimeoutError:
            deadline.expired = True
        finally:
            timer.cancel()
            self._in_flight.remove(deadline.number)
            if deadline.answered and len(self._in_flight) >= self._slots:
                self._slots = max(self._slots, 1 + self._ahead_of(deadline))
            if deadline.answered or deadline.expired:
                self._endings.append(_Ending(deadline.number, self._loop.time(), deadline.answered))

    def _ahead_of(self, deadline: Deadline) -> int:
        """How many earlier calls are still in flight."""
        return sum(number < deadline.number for number in self._in_flight)

    def _start_of(self, deadline: Deadline) -> tuple[float, bool]:
        """The latest moment at which the model can have begun on that call, and whether it surely has."""
        started, hung_ahead = deadline.began, self._ahead_of(deadline)
        for ending in self._endings:
            if ending.time <= deadline.began:
                continue
            if ending.number > deadline.number and ending.answered:
                return started, True  # a later call has overtaken it
            if ending.number < deadline.number and ending.answered:
                started = ending.time
            elif ending.number < deadline.number:
                hung_ahead += 1
        return started, hung_ahead < self._slots
