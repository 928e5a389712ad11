"""What the engine tells its listener as it goes."""

import time
from collections import deque
from typing import NamedTuple

from cogpit.formatting import dollars
from cogpit.listener import Progress

# Rates are taken over about this long.
RECENT_SECONDS = 20


class Moment(NamedTuple):
    """How a run stands."""

    # The matches that need no more play, for whatever reason.
    done: int
    total: int
    in_flight: int
    # The matches that this run has played, and how many matches' worth of turns those in flight have behind them.
    played: int
    partly_played: float
    calls: int
    spent: float
    waiting_for: str


class Gauge:
    """Turns a run's counts into rates and a time left."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Moment]] = deque()

    def read(self, now: Moment) -> Progress:
        clock = time.monotonic()
        self._recent.append((clock, now))
        while len(self._recent) > 2 and self._recent[0][0] < clock - RECENT_SECONDS:
            self._recent.popleft()
        then, before = self._recent[0]
        seconds = max(clock - then, 0.001)
        parts = [f"{now.in_flight} in flight"] if now.in_flight else []
        if now.calls and now.in_flight:
            parts.append(f"{(now.calls - before.calls) / seconds:.1f} calls/s")
        parts.append(dollars(now.spent))
        # Rounded, or what floats leave over from no progress would give ages as the time left.
        gained = round(now.played + now.partly_played - before.played - before.partly_played, 6)
        if gained > 0 and now.in_flight:
            parts.append(f"{_duration((now.total - now.done - now.partly_played) * seconds / gained)} left")
        if now.waiting_for:
            parts.append(f"waiting for {now.waiting_for}")
        return Progress(now.done, now.total, "matches", ", ".join(parts))


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(0, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
