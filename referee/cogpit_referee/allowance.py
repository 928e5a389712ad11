"""What one seat may use in one rated match. Past that it falls back, by its own fault."""

import math
from typing import NamedTuple

from cogpit_referee.failures import Cause, Failure


class Allowance(NamedTuple):
    seconds: float = math.inf
    dollars: float = math.inf

    def out_of_time(self) -> Failure:
        return Failure(Cause.TIMEOUT, f"used up its {self.seconds:g} seconds_per_match")

    def out_of_money(self) -> Failure:
        return Failure(Cause.SPEND_LIMIT, f"used up its ${self.dollars:g} of dollars_per_match")


UNLIMITED = Allowance()
