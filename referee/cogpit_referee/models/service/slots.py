"""Counts the slots of a local model server, which are the calls that it works on at once.

Such a server remembers one prompt for each slot. If many matches take turns there, it reads every prompt from its
start. If each slot stays with one match, it reads only what is new, which on a CPU is about three times as quick.

Ollama and llama.cpp say how long they worked on a call. The rest of the call's time was spent waiting for a slot.
"""

import math

# A call has waited for a slot if the server was not working on it for this share of its time, and for so many seconds.
WAITED_SHARE, WAITED_SECONDS = 0.25, 0.1
# After this many answers with no wait, one more slot is tried, in case the server had other work before.
ANSWERS_PER_TRY = 200
# A slot is kept for a match's next call for this share of a call's time, and for at most so many seconds.
KEPT_SHARE, LONGEST_KEPT = 0.25, 1.0


class SlotCount:
    def __init__(self) -> None:
        # For how long a slot is kept for the match whose call it has just answered.
        self.seconds_kept = 0.0
        # The most calls that have been in flight with no wait, or infinity if the server does not say.
        self._at_least = math.inf
        self._at_most = math.inf
        self._answers_since_a_wait = 0

    @property
    def most_calls(self) -> float:
        """Returns the most calls that should be in flight. Until one has waited, it doubles with each round."""
        return min(self._at_most, 2 * self._at_least)

    def answered(self, load: int, seconds: float, working_seconds: float) -> None:
        """Notes a call that was sent as one of `load` in flight, and how long the server worked on it."""
        if math.isinf(self._at_least):
            self._at_least = 1
        if load > 1 and seconds - working_seconds > max(WAITED_SECONDS, WAITED_SHARE * seconds):
            self._at_most, self._answers_since_a_wait = min(self._at_most, load - 1), 0
        else:
            self._at_least = max(self._at_least, load)
            self._answers_since_a_wait += 1
            if self._answers_since_a_wait % ANSWERS_PER_TRY == 0:
                self._at_most += 1
        if math.isfinite(self._at_most):
            self.seconds_kept = min(LONGEST_KEPT, KEPT_SHARE * working_seconds)
