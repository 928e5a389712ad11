"""The queue of a whole run's calls to one model."""

import asyncio
import contextlib
import itertools
from collections import deque
from collections.abc import AsyncIterator
from enum import Enum, auto
from typing import NamedTuple

from cogpit_referee.log import log
from cogpit_referee.models.api.outcome import Outcome, Trouble
from cogpit_referee.models.model import Model
from cogpit_referee.models.service.concurrency import WIDEST, Concurrency
from cogpit_referee.models.service.rate_limit import MINUTE, RateLimit

# When so many calls in a row fail, the service is down. It is then tried with one call now and then.
FAILURES_IN_A_ROW = 3
SHORTEST_PAUSE = 0.25
LONGEST_PAUSE = 15


class Permit(NamedTuple):
    """Leave to send one call."""

    number: int
    sent_at: float
    round: int
    # Whether nearly as many calls were in flight as may be, so that its latency says something about that width.
    at_full_width: bool
    # While a greater width is on trial, about how long one call took before.
    may_queue_for: float


class _Wait(Enum):
    """What holds the queue up, when that is more than the calls in flight."""

    OUTAGE = auto()
    FAILING_REQUEST = auto()
    RATE_LIMIT = auto()
    MODEL_TABLE = auto()
    RETRY_AFTER = auto()


class _Waiter(NamedTuple):
    granted: asyncio.Future[Permit]
    alone: bool


class Throttle:
    """Lets calls go in turn, as the concurrency, the rate limit and the service's health allow."""

    def __init__(self, model: Model, width: int) -> None:
        self.concurrency = Concurrency(model.id, width, min(WIDEST, model.concurrency or WIDEST))
        self._model = model
        # When the requests a minute in the model's row allow the next call.
        self._free_at = 0.0
        self.rate_limit = RateLimit()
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
        self._logged_wait: _Wait | None = None

    @property
    def seconds_failing(self) -> float:
        """How long no call has succeeded."""
        return 0 if self.failing_since is None else self._loop.time() - self.failing_since

    @property
    def is_held_by_its_row(self) -> bool:
        return self._loop.time() < self._free_at

    def _wait(self) -> _Wait | None:
        if self._down_since is not None:
            return _Wait.OUTAGE
        if self._one_alone:
            return _Wait.FAILING_REQUEST
        if not self._queue:
            return None
        if self.rate_limit.rate:
            return _Wait.RATE_LIMIT
        if self.is_held_by_its_row:
            return _Wait.MODEL_TABLE
        return _Wait.RETRY_AFTER if self._loop.time() < self._not_before else None

    def describe_wait(self) -> str:
        """It completes "waiting for ...", or is ""."""
        match self._wait():
            case _Wait.OUTAGE:
                return f"the model service, which {self.failure}"
            case _Wait.FAILING_REQUEST:
                return "a failing request to be tried alone"
            case _Wait.RATE_LIMIT:
                return f"the rate limit, about {self.rate_limit.rate:.3g} calls a second"
            case _Wait.MODEL_TABLE:
                return f"the {self._model.requests_per_minute} calls a minute that the model table allows"
            case _Wait.RETRY_AFTER:
                return "the model service, which has asked for a pause"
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
        self.rate_limit.answered()
        if permit.at_full_width and seconds is not None:
            self.concurrency.answered(permit.round, seconds)
        if self.was_down_for(permit):
            self._down_since, self._not_before, self._logged_wait = None, 0, None

    def failed(self, permit: Permit, outcome: Outcome) -> None:
        now = self._loop.time()
        self.failing_since = now if self.failing_since is None else self.failing_since
        self.failure = outcome.report
        if self._down_since is None:
            if outcome.trouble is Trouble.RATE_LIMIT:
                self.rate_limit.refused(permit.sent_at, now, outcome.retry_after)
            else:
                self.pause(outcome.retry_after)
                self.concurrency.failed(permit.round, self.in_flight, refused=outcome.status >= 400)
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
            if self.in_flight >= (1 if waiter.alone else self.concurrency.width):
                return
            if (wait := max(self._not_before, self._free_at) - now) > 0:
                self._timer = self._loop.call_later(max(0.001, wait), self._grant)
                self._log_wait()
                return
            self._queue.popleft()
            self.in_flight += 1
            self._one_alone = waiter.alone
            self._space_out(now)
            waiter.granted.set_result(self._new_permit(now))

    def _new_permit(self, now: float) -> Permit:
        concurrency = self.concurrency
        return Permit(
            number=next(self._numbers),
            sent_at=now,
            round=concurrency.round,
            at_full_width=concurrency.is_filled_by(self.in_flight),
            may_queue_for=concurrency.seconds_before_widening,
        )

    def _log_wait(self) -> None:
        """Once for each spell of waiting, and not for each call in it."""
        wait = self._wait()
        if wait and wait is not self._logged_wait:
            log("calls_waiting", model=self._model.id, cause=wait.name.lower())
        self._logged_wait = wait

    def _count_call(self) -> None:
        if self._model.requests_per_minute:
            self._free_at = self._loop.time() + MINUTE / self._model.requests_per_minute

    def _space_out(self, now: float) -> None:
        """Sets when the call after this one may go."""
        self.rate_limit.sent(now)
        self._count_call()
        if self._down_since is not None:
            self._not_before = now + min(LONGEST_PAUSE, max(SHORTEST_PAUSE, (now - self._down_since) / 10))
        elif rate := self.rate_limit.rate:
            # From when this one was due, so that a late timer does not lower the rate.
            self._not_before = max(self._not_before, now - 0.5 / rate) + 1 / rate
