"""What the gateway knows of one seat: its key, its open ask, and what it has used."""

import asyncio
import json
import secrets
from dataclasses import dataclass, field
from typing import Any

from cogpit_proto.v1.seat_pb2 import ModelAccess
from cogpit_referee.failures import Failure
from cogpit_referee.formats import ModelUsage
from cogpit_referee.gateway.limits import RequestBudget
from cogpit_referee.gateway.models import Model, Tokens


@dataclass
class OpenAsk:
    """The calls made for one attempt at a decision."""

    is_open: bool = True
    made: int = 0
    in_flight: asyncio.Task[Any] | None = None
    # Set while the latest call has failed through no fault of the seat.
    failure: Failure | None = None
    retry_after: float = 0
    journal: list[dict[str, object]] = field(default_factory=list)

    def close(self) -> None:
        self.is_open = False
        if self.in_flight:
            self.in_flight.cancel()


class Account:
    def __init__(self, model_id: str, model: Model, budget: RequestBudget) -> None:
        self.key = f"cogpit-seat-{secrets.token_urlsafe(24)}"
        self.model_id = model_id
        self.model = model
        self.ask = OpenAsk(is_open=False)
        self.used = 0
        self.unmetered = 0
        self._budget = budget
        self._tokens = Tokens()

    def access(self) -> ModelAccess:
        return ModelAccess(
            key=self.key,
            model=self.model_id,
            max_tokens=self.model.max_tokens,
            options_json=json.dumps(self.model.options),
        )

    def take_from_budget(self, *, extra: bool = False) -> bool:
        return self._budget.take(self, extra=extra)

    async def wait_for_budget(self) -> None:
        await self._budget.wait(self)

    def open_ask(self) -> OpenAsk:
        """Its first call has been taken from the budget already, so no wait comes out of the timeout."""
        self.ask = OpenAsk()
        return self.ask

    def meter(self, tokens: Tokens) -> None:
        self._tokens = Tokens(*map(sum, zip(self._tokens, tokens, strict=True)))

    def usage(self) -> ModelUsage:
        cost = self.model.cost(self._tokens) if self.used else 0.0
        return ModelUsage(
            id=self.model_id,
            requests=self.used,
            unmetered_requests=self.unmetered,
            input_tokens=self._tokens.input,
            output_tokens=self._tokens.output,
            cache_read_tokens=self._tokens.cache_read,
            cache_write_tokens=self._tokens.cache_write,
            cost_usd=None if cost is None else round(cost, 10),
        )
