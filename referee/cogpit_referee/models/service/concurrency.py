"""How many calls a model is sent at once.

A hosted service refuses what it cannot take, so it is sent ever more until it does. A local server queues in
silence. Either may be behind any address, so one rule serves both: keep in flight what the service has been
seen to answer within a third of a call's clock. A server whose slots can be counted is sent one call for each.
"""

import math

from cogpit_referee.models.service.slots import SlotCount

FIRST_WIDTH = 4
WIDEST = 256
# The part of a call's clock that it may spend in a server's queue.
QUEUE_SHARE = 1 / 3
# A round has as many answers as there are calls in flight, and at least so many.
SHORTEST_ROUND = 3
# After an overload, each answer in a row gives back this much more of a place than the one before.
RECOVERY = 0.03


class Concurrency:
    """It goes by the best answer of a round. Noise only ever makes a call slower, and so cannot narrow it for long."""

    def __init__(self, widest: int) -> None:
        self.width = min(FIRST_WIDTH, widest)
        self.answers = 0
        self.slots = SlotCount()
        self._widest = widest
        # What the answers allow, and what the refusals do.
        self._answerable = float(self.width)
        self._accepted = float(widest)
        self._answers_in_a_row = 0
        # How long a call takes when it need not queue.
        self._unqueued = math.inf
        # What each answer of this round allows.
        self._round: list[float] = []

    def answered(self, load: int, answers_before: int, seconds: float, clock: float) -> None:
        """Once it was sent, `load` calls were in flight and `answers_before` had come. It had `clock` seconds."""
        self.answers += 1
        seconds = max(seconds, 0.001)
        self._unqueued = seconds if load == 1 else min(self._unqueued, seconds)
        # By Little's law. A model that is slow by itself may take twice as long, so that it can be tried wider.
        calls_per_second = (self.answers - answers_before) / seconds
        allowed = calls_per_second * max(QUEUE_SHARE * clock, 2 * self._unqueued)
        self._answerable = max(self._answerable, allowed)
        self._round.append(allowed)
        if len(self._round) >= max(SHORTEST_ROUND, load):
            self._answerable, self._round = max(self._round), []
        self._answers_in_a_row += 1
        self._accepted = min(self._widest, self._accepted + min(1, RECOVERY * self._answers_in_a_row))
        self._set_width()

    def overloaded(self) -> None:
        """The service has refused a call that it had no room for."""
        self._accepted = max(1, min(self._accepted, self.width) - 1)
        self._answers_in_a_row = 0
        self._set_width()

    def _set_width(self) -> None:
        self.width = max(1, round(min(self._answerable, self._accepted, self.slots.most_calls)))
