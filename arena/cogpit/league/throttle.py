"""The queue of a whole league's calls to one model."""

import asyncio
import contextlib
import itertools
from collections import deque
from collections.abc import AsyncIterator
from typing import NamedTuple

from cogpit.league.pace import MINUTE, Pace
from cogpit.league.window import WIDEST, Window
from cogpit_referee.gateway.outcome import Outcome, Trouble

# When so many calls in a row fail, the service is down. It is then tried with one call now and then.
FAILURES_IN_A_ROW = 3
SHORTEST_PAUSE = 0.25
LONGEST_PAUSE = 15


class Permit(NamedTuple):
    """Leave to send one call."""

    number: int
    sent_at: float
    round: int
    # Whether the window was nearly full, so that the call's latency says something about its width.
    telling: bool
    # While a wider window is on trial, about how long one call took before.
    may_queue_for: float


class _Waiter(NamedTuple):
    granted: asyncio.Future[Permit]
    alone: bool


class Throttle:
    """Lets calls go in turn, as its window, its pace and the service's health allow."""

    def __init__(self, width: int, *, concurrency: int = 0, requests_per_minute: int = 0) -> None:
        """The keywords are the limits in the model's row, where 0 is none."""
        self.window = Window(width, min(WIDEST, concurrency or WIDEST))
        self._requests_per_minute = requests_per_minute
        # When those requests a minute allow the next call.
        self._free_at = 0.0
        self.pace = Pace()
        self.in_flight = 0
        # While no call succeeds: since when, and how the last one failed.
        self.failing_since: float | None = None
        self.failure = ""
        self._loop = asyncio.get_running_loop()
        self._queue: deque[_Waiter] = deque()
        self._numbers = itertools.count()
        self._one_alone = False
        self._not_before = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._failed_numbers: deque[int] = deque(maxlen=64)
        self._down_since: float | None = None

    @property
    def waiting_for(self) -> str:
        """What holds the queue up, if that is more than the window."""
        if self._down_since is not None:
            return f"the model service, which {self.failure}"
        if self._one_alone:
            return "a failing request to be tried alone"
        if self._queue and (rate := self.pace.rate):
            return f"the rate limit, about {rate:.3g} calls a second"
        if self._queue and self._loop.time() < self._free_at:
            return f"the {self._requests_per_minute} calls a minute that the model table allows"
        return ""

    @contextlib.asynccontextmanager
    async def permit(self, *, again: bool = False, alone: bool = False) -> AsyncIterator[Permit]:
        """A call that is sent again goes to the front. While one is alone, nothing else is in flight."""
        waiter = _Waiter(self._loop.create_future(), alone)
        (self._queue.appendleft if again else self._queue.append)(waiter)
        self._grant()
        try:
            yield await waiter.granted
        finally:
            if not waiter.granted.cancelled():
                self.in_flight -= 1
                self._one_alone = False
            self._grant()

    async def one_more(self) -> None:
        """Before a further call under the same permit, which counts against the requests a minute too."""
        while (wait := self._free_at - self._loop.time()) > 0:
            await asyncio.sleep(wait)
        self._count_call()

    def pause(self, seconds: float) -> None:
        """For a service's retry-after."""
        self._not_before = max(self._not_before, self._loop.time() + seconds)

    def was_down_for(self, permit: Permit) -> bool:
        """Whether that call was sent to see if the service is back."""
        return self._down_since is not None and permit.sent_at > self._down_since

    def answered(self, permit: Permit, seconds: float | None) -> None:
        """With no seconds, it was an answer whose latency says nothing."""
        self.failing_since = None
        self.pace.answered()
        if permit.telling and seconds is not None:
            self.window.answered(permit.round, seconds)
        if self.was_down_for(permit):
            self._down_since, self._not_before = None, 0

    def failed(self, permit: Permit, outcome: Outcome) -> None:
        now = self._loop.time()
        self.failing_since = now if self.failing_since is None else self.failing_since
        self.failure = outcome.report
        if self._down_since is None:
            if outcome.trouble is Trouble.RATE_LIMIT:
                self.pace.refused(permit.sent_at, now, outcome.retry_after)
            else:
                self.pause(outcome.retry_after)
                self.window.failed(permit.round, self.in_flight, refused=outcome.status >= 400)
            self._failed_numbers.append(permit.number)
            if all(permit.number - back in self._failed_numbers for back in range(FAILURES_IN_A_ROW)):
                self._down_since = now
        if self._down_since is not None:
            self.pause(max(outcome.retry_after, SHORTEST_PAUSE))

    def _grant(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._queue and not self._one_alone:
            waiter, now = self._queue[0], self._loop.time()
            if waiter.granted.cancelled():
                self._queue.popleft()
                continue
            if self.in_flight >= (1 if waiter.alone else self.window.width):
                return
            if (wait := max(self._not_before, self._free_at) - now) > 0:
                self._timer = self._loop.call_later(max(0.001, wait), self._grant)
                return
            self._queue.popleft()
            self.in_flight += 1
            self._one_alone = waiter.alone
            self._space_out(now)
            telling = self.window.is_filled_by(self.in_flight)
            waiter.granted.set_result(
                Permit(
                    next(self._numbers), now, self.window.round, telling, self.window.seconds_before_widening
                )
            )

    def _count_call(self) -> None:
        if self._requests_per_minute:
            self._free_at = self._loop.time() + MINUTE / self._requests_per_minute

    def _space_out(self, now: float) -> None:
        """Sets when the call after this one may go."""
        self.pace.sent(now)
        self._count_call()
        if self._down_since is not None:
            self._not_before = now + min(LONGEST_PAUSE, max(SHORTEST_PAUSE, (now - self._down_since) / 10))
        elif rate := self.pace.rate:
            # From when this one was due, so that a late timer does not lower the rate.
            self._not_before = max(self._not_before, now - 0.5 / rate) + 1 / rate
