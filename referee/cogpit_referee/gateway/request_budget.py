"""The setting `requests_per_minute`, which a match's seats share."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

WINDOW_SECONDS = 60


class _Request(NamedTuple):
    time: float
    seat: object
    extra: bool


class RequestBudget:
    """A rolling minute of requests. 0 is no limit."""

    def __init__(self, per_minute: int, announce_wait: Callable[[], None]) -> None:
        self.sharers = 1
        self._limit = per_minute
        self._announce_wait = announce_wait
        self._announced = False
        self._recent: deque[_Request] = deque()

    def take(self, seat: object, *, extra: bool = False) -> bool:
        """Counts a request if it can be afforded. An extra one is not the first of its ask."""
        if not self._limit:
            return True
        now = asyncio.get_running_loop().time()
        while self._recent and self._recent[0].time + WINDOW_SECONDS <= now:
            self._recent.popleft()
        own = [request for request in self._recent if request.seat is seat]
        # A seat that makes extra calls is held to an even share, so that it starves nobody.
        greedy = extra or any(request.extra for request in own)
        if len(self._recent) >= self._limit or (greedy and len(own) >= self._limit // self.sharers):
            return False
        self._recent.append(_Request(now, seat, extra))
        return True

    def give_back(self, seat: object) -> None:
        """Uncounts that seat's latest request."""
        if latest := next((request for request in reversed(self._recent) if request.seat is seat), None):
            self._recent.remove(latest)

    async def wait(self, seat: object) -> None:
        while not self.take(seat):
            if not self._announced:
                self._announced = True
                self._announce_wait()
            free_at = self._recent[0].time + WINDOW_SECONDS
            await asyncio.sleep(max(0.001, free_at - asyncio.get_running_loop().time()))
