"""How many calls a second a model is sent, once its service has said that there is a limit."""

import contextlib
from collections import deque

# Each new estimate of the limit is between these parts of the rate that was refused.
LEAST_CUT, DEEPEST_CUT = 0.9, 0.5
# The rate creeps up again, slowly at first, and doubles after this many seconds' worth of answers.
DOUBLING_SECONDS = 12
# Below this many calls a second, that would be too few answers to learn from, so it takes as many as here.
SLOWEST_GROWTH = 4
# But it never takes more than this many seconds' worth. The calls of an earlier run can make a limit seem very low.
LONGEST_DOUBLING = 180
# Past this many times the estimate, the limit is taken to be gone.
FORGOTTEN = 100
MINUTE = 60
LONG_WAIT_SECONDS = 5


class RateLimit:
    """Estimates the limit from what the service has accepted, and keeps probing just above it."""

    def __init__(self) -> None:
        self._limit: float | None = None
        self._answers = 0
        # When the estimate was last cut, and the rate that was refused then.
        self._cut_at = 0.0
        self._refused_rate: float | None = None
        # When each call of the last minute was sent, less those that were refused.
        self._taken: deque[float] = deque()

    @property
    def rate(self) -> float | None:
        """Calls a second, or None for no limit."""
        if self._limit is None:
            return None
        slowest = min(SLOWEST_GROWTH, self._limit * LONGEST_DOUBLING / DOUBLING_SECONDS)
        seconds = self._answers / max(slowest, self._limit)
        return self._limit * (1 + 0.02 * seconds + (seconds / DOUBLING_SECONDS) ** 3)

    def sent(self, now: float) -> None:
        self._taken.append(now)
        while self._taken[0] < now - MINUTE:
            self._taken.popleft()

    def answered(self) -> None:
        self._answers += 1
        if self._limit and (self.rate or 0) > FORGOTTEN * self._limit:
            self.forget()

    def not_taken(self, sent_at: float) -> None:
        with contextlib.suppress(ValueError):
            self._taken.remove(sent_at)

    def refused(self, sent_at: float, now: float, retry_after: float) -> None:
        """For a 429. Calls that went out before the last cut had any effect correct that cut, and cause no other."""
        if self._limit is None or sent_at >= self._cut_at + 1:
            self._refused_rate, self._cut_at, self._answers = self.rate, now, 0
        # A limit allows at least what it has just allowed. One that asks for a long wait is counted by the minute.
        last_minute = max(1, len(self._taken)) / MINUTE
        last_second = sum(self._cut_at - 1 < when <= self._cut_at for when in self._taken)
        allowed = last_minute if retry_after > LONG_WAIT_SECONDS else max(1, last_second)
        if rate := self._refused_rate:
            allowed = min(LEAST_CUT * rate, max(DEEPEST_CUT * rate, allowed))
        self._limit = max(allowed, LEAST_CUT * last_minute)

    def forget(self) -> None:
        self._limit = None
