"""In a rated match, a call is handed to a courier, which sees it through whatever the service does."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from cogpit_referee.failures import Failure
from cogpit_referee.gateway.outcome import Outcome


class Call(NamedTuple):
    """A screened request of one seat."""

    # It is the same whenever the match is played up to the same request of the same seat.
    key: str
    # How a message names the seat.
    user: str
    model_id: str
    request: dict[str, Any]
    worst_cost: float
    # What the seat's clock has left, which each try may take.
    seconds: float


class Delivery(NamedTuple):
    """The service's answer, or the last try at a request that is the seat's own fault."""

    outcome: Outcome
    # The time that counts as the seat's.
    seconds: float
    blame: Failure | None = None
    # An earlier run of the match bought it.
    remembered: bool = False


Courier = Callable[[Call], Awaitable[Delivery]]
