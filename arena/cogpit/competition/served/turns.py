"""Shares the server fairly among entrants with a queue of turns, and retries work that failed with growing pauses."""

import asyncio
import contextlib
import traceback
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable

from cogpit.listener import Listener
from cogpit_referee.errors import Stopped
from cogpit_referee.mistakes import Mistake

# How long a turn may last while a new upload waits for its first turn, and how long while only others wait.
SHORT_TURN_SECONDS, LONG_TURN_SECONDS = 20, 120

FIRST_PAUSE, LONGEST_PAUSE = 2, 120


class FairQueue:
    """A queue that lets `places` jobs run at a time. It alternates between new jobs and jobs that have run before."""

    def __init__(self, places: int) -> None:
        self._free = places
        self._first: deque[asyncio.Future[None]] = deque()
        self._later: deque[asyncio.Future[None]] = deque()
        self._lines = [self._first, self._later]

    @contextlib.asynccontextmanager
    async def turn(self, *, is_first: bool = True) -> AsyncIterator[Callable[[], bool]]:
        """Waits until this job may run, and yields a thread-safe function that says when to make way for others."""
        loop, line = asyncio.get_running_loop(), self._first if is_first else self._later
        call: asyncio.Future[None] = loop.create_future()
        line.append(call)
        self._call_the_next()
        try:
            await asyncio.shield(call)
            began = loop.time()
            yield lambda: self._is_over(loop.time() - began)
        finally:
            if call.done():
                self._free += 1
                self._call_the_next()
            else:
                line.remove(call)

    def _is_over(self, seconds: float) -> bool:
        if self._first:
            return seconds > SHORT_TURN_SECONDS
        return bool(self._later) and seconds > LONG_TURN_SECONDS

    def _call_the_next(self) -> None:
        while self._free and any(self._lines):
            line = next(filter(None, self._lines))
            line.popleft().set_result(None)
            self._free -= 1
            self._lines.sort(key=lambda other: other is line)


class Troubles:
    def __init__(self, listener: Listener) -> None:
        # By entrant's key or "", the failure being retried. It may quote anything, so only the organiser sees it.
        self.now: dict[str, str] = {}
        self._listener = listener
        self._failures: Counter[str] = Counter()

    @contextlib.asynccontextmanager
    async def backing_off(self, whose: str, what: str) -> AsyncIterator[None]:
        """Catches and reports any exception in the block, then sleeps, longer for each failure of `whose` in a row."""
        try:
            yield
        except Exception as error:
            is_expected = isinstance(error, Mistake | OSError | Stopped)
            trouble = f"{what} will be tried again: {error if is_expected else 'it ran into a bug'}"
            if trouble != self.now.get(whose):
                details = [] if is_expected else "".join(traceback.format_exception(error)).splitlines()
                self._listener.warn(trouble, details)
            self.now[whose] = trouble
            self._failures[whose] += 1
            await asyncio.sleep(min(LONGEST_PAUSE, FIRST_PAUSE * 2 ** min(10, self._failures[whose] - 1)))
        else:
            self.forget(whose)

    def forget(self, whose: str) -> None:
        self.now.pop(whose, None)
        del self._failures[whose]
