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

# When so many new calls in a row fail, the service is down. It is then tried with one call now and then.
FAILURES_IN_A_ROW = 3
SHORTEST_PAUSE = 0.25
LONGEST_PAUSE = 15


class Permit(NamedTuple):
    """Leave to send one call."""

    sent_at: float
    # The calls in flight, this one included.
    load: int
    # The answers that had come by then.
    answers_before: int
    # Its place among the calls that are sent for the first time. None for any other.
    number: int | None


class _Wait(Enum):
    """What holds the queue up, when that is more than the calls in flight."""

    OUTAGE = auto()
    RATE_LIMIT = auto()
    MODEL_TABLE = auto()
    RETRY_AFTER = auto()


class _Waiter(NamedTuple):
    granted: asyncio.Future[Permit]
    failures: int
    match: str


class Throttle:
    """Lets calls go in turn, as the concurrency, the rate limit and the service's health allow.

    It learns only from a call's first failure. So a request that always fails holds up no other.
    """

    def __init__(self, model: Model) -> None:
        self.concurrency = Concurrency(min(WIDEST, model.concurrency or WIDEST))
        self.rate_limit = RateLimit()
        self.in_flight = 0
        # How the latest call failed.
        self.failure = Outcome()
        # Set once a match has given up waiting, and until the service answers. Calls are then not spaced out.
        self.is_written_off = False
        self._model = model
        self._loop = asyncio.get_running_loop()
        self._queue: deque[_Waiter] = deque()
        # By match, until when a slot of the server is kept for its next call.
        self._kept_until: dict[str, float] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._numbers = itertools.count()
        self._failed_numbers: deque[int] = deque(maxlen=WIDEST)
        self._failing_since: float | None = None
        self._down_since: float | None = None
        # When the next call may go: by a retry-after, by the spacing of calls, and by the model's row.
        self._paused_until = self._spaced_until = self._row_allows_at = 0.0
        self._logged_wait: _Wait | None = None
        self._logged_width = self.concurrency.width

    @property
    def seconds_failing(self) -> float:
        """For how long calls have failed with none answered."""
        return 0 if self._failing_since is None else self._loop.time() - self._failing_since

    @property
    def is_paused(self) -> bool:
        return self._loop.time() < self._paused_until

    @property
    def is_held_by_its_row(self) -> bool:
        return self._loop.time() < self._row_allows_at

    @contextlib.asynccontextmanager
    async def permit(self, failures: int = 0, match: str = "") -> AsyncIterator[Permit]:
        """Waits until a call may be sent, which has failed so often. On few slots, the calls of a `match` keep one."""
        waiter = _Waiter(self._loop.create_future(), failures, match)
        self._queue.append(waiter)
        self._grant()
        try:
            yield await waiter.granted
        finally:
            if not waiter.granted.cancelled():
                self.in_flight -= 1
                if match and self._has_a_free_slot() and (seconds := self.concurrency.slots.seconds_kept):
                    self._kept_until[match] = self._loop.time() + seconds
            self._grant()

    def pause(self, seconds: float) -> None:
        """For a service's retry-after."""
        self._paused_until = max(self._paused_until, self._loop.time() + seconds)

    def write_off(self) -> None:
        self.is_written_off, self._spaced_until = True, 0
        self._grant()

    def works(self, sent_at: float) -> None:
        """A call that was sent then has shown that the service works."""
        self._failing_since, self.is_written_off = None, False
        if self._down_since is not None and sent_at > self._down_since:
            self._down_since, self._spaced_until, self._logged_wait = None, 0, None

    def answered(self, permit: Permit, seconds: float, clock: float, working_seconds: float = 0) -> None:
        self.works(permit.sent_at)
        self.rate_limit.answered()
        if working_seconds:
            self.concurrency.slots.answered(permit.load, seconds, working_seconds)
        self.concurrency.answered(permit.load, permit.answers_before, seconds, clock)

    def failed(self, permit: Permit, outcome: Outcome) -> None:
        now, is_limit = self._loop.time(), outcome.trouble is Trouble.RATE_LIMIT
        self.failure = outcome
        if self._failing_since is None:
            self._failing_since = permit.sent_at
        self.rate_limit.not_taken(permit.sent_at)
        if permit.number is not None:
            was_up = self._down_since is None or permit.sent_at <= self._down_since
            if is_limit and was_up:
                self.rate_limit.refused(permit.sent_at, now, outcome.retry_after)
            elif was_up and outcome.status >= 400:
                self.concurrency.overloaded()
            self._failed_numbers.append(permit.number)
            if all(permit.number - back in self._failed_numbers for back in range(FAILURES_IN_A_ROW)):
                self._down_since = self._down_since or now
        if self._down_since is not None or (permit.number is not None and not is_limit):
            self.pause(outcome.retry_after)

    def _grant(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._log_width()
        while self._queue and self.in_flight < self.concurrency.width:
            now = self._loop.time()
            if (wait := max(self._paused_until, self._spaced_until, self._row_allows_at) - now) > 0:
                self._timer = self._loop.call_later(max(0.001, wait), self._grant)
                self._log_wait()
                return
            if (waiter := self._next_waiter(now)) is None:
                self._timer = self._loop.call_later(
                    max(0.001, min(self._kept_until.values()) - now), self._grant
                )
                return
            self._queue.remove(waiter)
            self._kept_until.pop(waiter.match, None)
            if not waiter.granted.cancelled():
                self.in_flight += 1
                self._space_out(now)
                number = None if waiter.failures else next(self._numbers)
                waiter.granted.set_result(Permit(now, self.in_flight, self.concurrency.answers, number))

    def _next_waiter(self, now: float) -> _Waiter | None:
        """Returns the call to send next, or None if every free slot is kept for a match that has yet to ask."""
        if self._down_since is not None:
            # A service that is down is tried with the call that is least likely to be at fault itself.
            return min(self._queue, key=lambda waiter: waiter.failures)
        self._kept_until = {match: until for match, until in self._kept_until.items() if until > now}
        expected = (
            (waiter for waiter in self._queue if waiter.match in self._kept_until) if self._kept_until else ()
        )
        return next(iter(expected), self._queue[0] if self._has_a_free_slot() else None)

    def _has_a_free_slot(self) -> bool:
        return self.in_flight + len(self._kept_until) < self.concurrency.width

    def _space_out(self, now: float) -> None:
        """Sets when the call after this one may go."""
        self.rate_limit.sent(now)
        if self._model.requests_per_minute:
            self._row_allows_at = now + MINUTE / self._model.requests_per_minute
        if self.is_written_off:
            return
        if self._down_since is not None:
            self._spaced_until = now + min(LONGEST_PAUSE, max(SHORTEST_PAUSE, (now - self._down_since) / 10))
        elif rate := self.rate_limit.rate:
            # From when this one was due, so that a late timer does not lower the rate.
            self._spaced_until = max(self._spaced_until, now - 0.5 / rate) + 1 / rate

    def _wait(self) -> _Wait | None:
        if self._down_since is not None or self.seconds_failing > 1:
            return _Wait.OUTAGE
        if not self._queue:
            return None
        if self.rate_limit.rate:
            return _Wait.RATE_LIMIT
        if self.is_held_by_its_row:
            return _Wait.MODEL_TABLE
        return _Wait.RETRY_AFTER if self.is_paused else None

    def describe_wait(self) -> str:
        """It completes "waiting for ...", or is ""."""
        match self._wait():
            case _Wait.OUTAGE:
                return f"the model service, which {self.failure.report}"
            case _Wait.RATE_LIMIT:
                return f"the rate limit, about {self.rate_limit.rate:.3g} calls a second"
            case _Wait.MODEL_TABLE:
                return f"the {self._model.requests_per_minute} calls a minute that the model table allows"
            case _Wait.RETRY_AFTER:
                return "the model service, which has asked for a pause"
        return ""

    def _log_wait(self) -> None:
        """Once for each spell of waiting, and not for each call in it."""
        wait = self._wait()
        if wait and wait is not self._logged_wait:
            log("calls_waiting", model=self._model.id, cause=wait.name.lower())
        self._logged_wait = wait

    def _log_width(self) -> None:
        """Logs a change in how many calls may be in flight, once there are enough calls for it to matter."""
        before, now = self._logged_width, self.concurrency.width
        if now != before and self.in_flight + len(self._queue) > min(before, now):
            log("concurrency_changed", model=self._model.id, before=before, now=now)
            self._logged_width = now
