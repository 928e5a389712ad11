"""How many calls a model is sent at once."""

from statistics import median
from typing import NamedTuple

from cogpit_referee.log import log

WIDEST = 256
# Twice the calls may take this many times as long before they count as queueing at the service.
QUEUEING = 1.5
# At one width, calls that take this many times as long as they did are reason to try a narrower one.
SLOWDOWN = 1.75
# A difference in seconds that says nothing about the service.
JITTER = 0.01
FEWEST_SAMPLES = 3
# The part of the width that is kept when a tenth of its calls fail.
AFTER_FAILURES = 0.7
# In rounds, how long the next step may be put off.
LONGEST_REST = 32
REST_AFTER_REFUSALS = 4


class _Level(NamedTuple):
    width: int
    seconds: float


class Concurrency:
    """It doubles while calls get no slower for it, and halves while that makes them faster.

    Each step is judged against the round just before it, so a model that is merely slow, or whose
    prompts grow, is not taken for a crowded one. A step that does not pay is undone, and the next is
    put off for longer each time.
    """

    def __init__(self, model_id: str, width: int, widest: int) -> None:
        self._model_id = model_id
        self.width = min(width, widest)
        self._widest = widest
        # A call says something only about the round in which it was sent.
        self.round = 0
        self._seconds: list[float] = []
        self._failures = 0
        # While a step is on trial, where it was taken from.
        self._before: _Level | None = None
        self._usual_seconds: float | None = None
        self._rest = 0
        self._next_rest = 1

    @property
    def seconds_before_widening(self) -> float:
        """While a wider step is on trial, how long a call took before it. Otherwise 0."""
        return self._before.seconds if self._before and self._before.width < self.width else 0

    def is_filled_by(self, in_flight: int) -> bool:
        """Only a call sent into a nearly full width shows what that width does."""
        return 4 * in_flight >= 3 * self.width

    def answered(self, sent_in_round: int, seconds: float) -> None:
        if sent_in_round == self.round:
            self._seconds.append(seconds)
            if len(self._seconds) >= max(FEWEST_SAMPLES, self.width):
                self._end_round(median(self._seconds))

    def failed(self, sent_in_round: int, in_flight: int, *, refused: bool) -> None:
        """A refusal is quick and free, so after those a greater width is tried again soon."""
        if sent_in_round == self.round:
            self._failures += 1
            if 10 * self._failures >= in_flight:
                used = max(self.width // 2, min(self.width, in_flight))
                self._next_rest = min(self._next_rest, REST_AFTER_REFUSALS if refused else LONGEST_REST)
                self._settle(max(1, int(AFTER_FAILURES * used)), None)

    def _end_round(self, seconds: float) -> None:
        if self._before:
            self._judge_step(self._before, seconds)
        elif self._usual_seconds and seconds > SLOWDOWN * (self._usual_seconds + JITTER):
            self._step(seconds, wider=False)
        elif self._rest:
            self._rest -= 1
            self._usual_seconds = min(seconds, self._usual_seconds or seconds)
            self._begin_round(self.width)
        else:
            self._step(seconds, wider=True)

    def _judge_step(self, before: _Level, seconds: float) -> None:
        narrow, wide = sorted([before, _Level(self.width, seconds)])
        wide_queues = wide.seconds > QUEUEING * (narrow.seconds + JITTER)
        better = narrow if wide_queues else wide
        if better is before:
            self._settle(*before)
        else:
            self._next_rest = 1
            self._step(seconds, wider=not wide_queues)

    def _step(self, seconds: float, *, wider: bool) -> None:
        width = min(self._widest, 2 * self.width) if wider else max(1, self.width // 2)
        if width == self.width:
            self._settle(width, seconds)
        else:
            self._before = _Level(self.width, seconds)
            self._begin_round(width)

    def _settle(self, width: int, seconds: float | None) -> None:
        self._before, self._usual_seconds = None, seconds
        self._rest, self._next_rest = self._next_rest, min(LONGEST_REST, 2 * self._next_rest)
        self._begin_round(width)

    def _begin_round(self, width: int) -> None:
        if width != self.width:
            log("concurrency_changed", model=self._model_id, before=self.width, now=width)
        self.width, self.round = width, self.round + 1
        self._seconds, self._failures = [], 0
