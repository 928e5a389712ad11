"""The fair queue. An entrant has one place in it at most, however much it uploads."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator, Callable

# A turn may last so long while a new upload waits for its first, and so long while only others wait.
SHORT_TURN_SECONDS, LONG_TURN_SECONDS = 20, 120


class Turns:
    """So many are served at a time. First turns and later ones have a line each, and the lines take turns too."""

    def __init__(self, places: int) -> None:
        self._free = places
        self._first: deque[asyncio.Future[None]] = deque()
        self._later: deque[asyncio.Future[None]] = deque()
        self._lines = [self._first, self._later]

    @contextlib.asynccontextmanager
    async def turn(self, *, is_first: bool = True) -> AsyncIterator[Callable[[], bool]]:
        """Gives a function that says whether it is time to make way. Any thread may call that."""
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
            self._lines.sort(key=lambda each: each is line)
