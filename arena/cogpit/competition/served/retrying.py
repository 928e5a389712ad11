"""Failures that are no entrant's fault, such as a service's outage or a full disk. They are told, and waited out."""

import asyncio
import contextlib
import traceback
from collections import Counter
from collections.abc import AsyncIterator

from cogpit.listener import Listener
from cogpit_referee.errors import Stopped
from cogpit_referee.mistakes import Mistake

FIRST_PAUSE, LONGEST_PAUSE = 2, 120


class Troubles:
    def __init__(self, listener: Listener) -> None:
        # By whose work it holds up, each that is being waited out. It may quote anything, so it is the organiser's.
        self.now: dict[str, str] = {}
        self._listener = listener
        self._failures: Counter[str] = Counter()

    @contextlib.asynccontextmanager
    async def waited_out(self, whose: str, what: str) -> AsyncIterator[None]:
        """If the block fails, this pauses, for longer each time in a row. The caller then tries again."""
        try:
            yield
        except Exception as error:
            is_expected = isinstance(error, Mistake | OSError | Stopped)
            trouble = f"{what} will be tried again: {error if is_expected else 'it ran into a bug'}"
            if trouble != self.now.get(whose):
                self._listener.warn(
                    trouble, [] if is_expected else "".join(traceback.format_exception(error)).splitlines()
                )
            self.now[whose] = trouble
            self._failures[whose] += 1
            await asyncio.sleep(min(LONGEST_PAUSE, FIRST_PAUSE * 2 ** min(10, self._failures[whose] - 1)))
        else:
            self.forget(whose)

    def forget(self, whose: str) -> None:
        self.now.pop(whose, None)
        del self._failures[whose]
