"""What the model service is asked, and what it answers."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from cogpit_referee.failures import Failure
from cogpit_referee.models.api.outcome import Outcome
from cogpit_referee.models.model import Model


class Call(NamedTuple):
    """One request to a model."""

    model: Model
    request: dict[str, Any]
    # How long each try may take.
    seconds: float
    # How a message names whoever makes it.
    user: str
    # Its answer is stored under these two. They are the same whenever a match is played up to the same request.
    match: str
    key: str
    # For the log.
    slot: int | None = None
    turn: int | None = None

    @property
    def log_fields(self) -> dict[str, object]:
        return {"match": self.match, "seat": self.slot, "turn": self.turn, "model": self.model.id}

    def cost_of(self, delivery: "Delivery") -> float:
        """What its answer is known to have cost."""
        return (delivery.outcome and self.model.bill(delivery.outcome.tokens)) or 0.0


class Delivery(NamedTuple):
    """The provider's answer to a call, or its last try."""

    # None if the call was never sent.
    outcome: Outcome | None
    # The time that counts as the seat's.
    seconds: float
    # Set if there is no answer.
    failure: Failure | None = None
    # That failure is the fault of the request itself, so the seat gets no retry.
    blamed: bool = False
    # An earlier run of the match bought it.
    from_cache: bool = False


class AnswerCache(Protocol):
    """Where answers are kept, so that a run that is resumed buys none of them again."""

    def answer(self, match: str, key: str) -> Delivery | None: ...
    def keep_answer(self, match: str, key: str, delivery: Delivery, cost: float) -> None: ...


class Upstream(Protocol):
    """What a gateway needs of the model service. In a worker process, this is a link to it."""

    async def check(self, model: Model, users: str) -> None: ...
    async def deliver(self, call: Call, on_send: Callable[[], None]) -> Delivery: ...
