"""A seat's clock, which counts only time that is the seat's own."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from cogpit_referee.failures import Cause, Failure
from cogpit_referee.game import AskKind, Game

# A referee that was held up for longer than this gives the seat that time again.
STALL_SECONDS = 0.05
MOST_EXTENSIONS = 4
# On a clock this short, other work on the machine could cost a healthy player its turn.
SHORT_SECONDS = 5


def is_hurried(game: Game[Any], kind: AskKind) -> bool:
    """Whether a program must answer this kind of ask on a short clock."""
    return not kind.prompted and getattr(game.settings, kind.timeout) < SHORT_SECONDS


def has_hurried_asks(game: Game[Any]) -> bool:
    return any(is_hurried(game, kind) for kind in game.kinds)


class SeatClock:
    """For one attempt. It runs while the seat is being asked, except while a call of its is held."""

    def __init__(
        self, seconds: float, *, ticks: bool = True, hurried: bool = False, cut_by: float = 0
    ) -> None:
        """A clock that does not tick never runs out by itself.

        `cut_by` is how much shorter than the game's timeout it is, because the seat's allowance is running out.
        """
        self.cut_by = cut_by
        # The game's own. Each model call of the attempt has that long too.
        self.timeout = seconds + cut_by
        self.left = seconds
        self.expired = False
        # The seconds that its calls were held.
        self.excused = 0.0
        self._whole = seconds
        self._ticks = ticks
        self._hurried = hurried
        self._loop = asyncio.get_running_loop()
        self._on_expiry: Callable[[], None] | None = None
        self._held_since: float | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._extensions = 0
        # When the timer was set, by the loop's clock and by this thread's own work.
        self._since = self._worked = 0.0

    @property
    def held(self) -> bool:
        return self._held_since is not None

    def run(self, on_expiry: Callable[[], None]) -> None:
        self._on_expiry = on_expiry
        self._start()

    def pause(self) -> None:
        self._on_expiry = None
        self._stop()

    def hold(self) -> None:
        self._stop()
        self._held_since = self._loop.time()

    def release(self) -> None:
        assert self._held_since is not None
        self.excused += self._loop.time() - self._held_since
        self._held_since = None
        self._start()

    def expire(self) -> None:
        self._stop()
        self.expired = True
        if self._on_expiry:
            self._on_expiry()

    def _start(self) -> None:
        if self._ticks and self._on_expiry and not self.held:
            self.left = max(0, self.left)
            self._since = self._loop.time()
            self._worked = time.thread_time() if self._hurried else 0.0
            self._timer = self._loop.call_later(self.left, self._run_out)

    def _stop(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self.left -= self._loop.time() - self._since

    def _run_out(self) -> None:
        """If the referee was late or busy, the ask may have gone out late, or its answer may be waiting unread."""
        self._stop()
        stall = max(-self.left, time.thread_time() - self._worked if self._hurried else 0)
        if stall > STALL_SECONDS and self._extensions < MOST_EXTENSIONS:
            self._extensions += 1
            self.left = min(stall, self._whole)
            self._start()
        else:
            self.expire()


class Allowance(NamedTuple):
    seconds: float = math.inf
    dollars: float = math.inf

    def out_of_time(self) -> Failure:
        return Failure(Cause.TIMEOUT, f"used up its {self.seconds:g} seconds_per_match")

    def out_of_money(self) -> Failure:
        return Failure(Cause.SPEND_LIMIT, f"used up its ${self.dollars:g} of dollars_per_match")


UNLIMITED = Allowance()
