"""What the model service is asked, and what it answers."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from cogpit_referee.failures import Failure
from cogpit_referee.models.api.outcome import Outcome
from cogpit_referee.models.model import Model
from cogpit_referee.models.prices import Tokens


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
    # Whether Cogpit built the request, as it does a prompt seat's. Such a one is never blamed for a refusal.
    by_cogpit: bool = True
    # For the log.
    slot: int | None = None
    turn: int | None = None

    @property
    def log_fields(self) -> dict[str, object]:
        return {"match": self.match, "seat": self.slot, "turn": self.turn, "model": self.model.id}

    def cost_of(self, delivery: "Delivery") -> float:
        """What its answer is known to have cost."""
        return (delivery.outcome and self.model.bill(delivery.outcome.tokens)) or 0.0


class CallKeys:
    """Tells the calls of one match apart: by their slot, their request, and how often that has come."""

    def __init__(self) -> None:
        self._repeats: Counter[str] = Counter()

    def next_for(self, slot: int, request: Mapping[str, Any]) -> str:
        name = f"{slot} {hashlib.sha256(ascii(request).encode()).hexdigest()[:32]}"
        self._repeats[name] += 1
        return f"{name} {self._repeats[name]}"


class Delivery(NamedTuple):
    """The provider's answer to a call, or its last try."""

    # None if the last try was never sent.
    outcome: Outcome | None
    # How long that try took.
    seconds: float
    # Set if there is no answer.
    failure: Failure | None = None
    # That failure is the fault of the request itself.
    blamed: bool = False
    # The tokens of each earlier try that may have been billed, or None where they are unknown.
    wasted: tuple[Tokens | None, ...] = ()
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
