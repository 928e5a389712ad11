"""What the gateway knows of one seat: its key, its open ask, and what it has used."""

import asyncio
import json
import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cogpit_proto.v1.seat_pb2 import ModelAccess
from cogpit_referee.allowance import UNLIMITED
from cogpit_referee.clock import SeatClock
from cogpit_referee.failures import Failure
from cogpit_referee.formats import ModelUsage
from cogpit_referee.gateway.cut_prompts import CutPromptWatch
from cogpit_referee.gateway.limits import ModelLimits, RequestBudget
from cogpit_referee.gateway.messages import thought_in
from cogpit_referee.gateway.models import Model
from cogpit_referee.gateway.outcome import Outcome
from cogpit_referee.gateway.prices import Tokens


@dataclass
class OpenAsk:
    """The calls made for one attempt at a decision."""

    is_open: bool = True
    made: int = 0
    in_flight: asyncio.Task[Any] | None = None
    # Set while the latest call has failed through no fault of the seat.
    failure: Failure | None = None
    # That failure is the seat's own fault after all, and gets no retry.
    blamed: bool = False
    clock: SeatClock | None = None
    # Goes up when a player that gave up on a held call is asked again.
    askings: int = 0
    # The player had hung up when the latest answer came.
    unheard: bool = False
    journal: list[dict[str, object]] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)

    def thoughts(self) -> list[str]:
        return [thought_in(outcome.body) for outcome in self.outcomes]

    def close(self) -> None:
        self.is_open = False
        if self.in_flight:
            self.in_flight.cancel()


class Account:
    """One seat's access to one model, for one match."""

    def __init__(
        self, slot: int, user: str, model: Model, budget: RequestBudget, limits: ModelLimits
    ) -> None:
        """The budget is the match's, and the limits are the model's."""
        self.key = f"cogpit-seat-{secrets.token_urlsafe(24)}"
        self.slot = slot
        # How messages name the seat.
        self.user = user
        self.model = model
        self.limits = limits
        self.watch = CutPromptWatch(model)
        self.allowance = UNLIMITED
        # What counts against that. A call whose cost is unknown counts at its worst.
        self._dollars = 0.0
        self.ask = OpenAsk(is_open=False)
        self._budget = budget
        # The tokens of each call, or None for one that ended before its usage came.
        self._calls: list[Tokens | None] = []

    def access(self) -> ModelAccess:
        return ModelAccess(
            key=self.key,
            model=self.model.id,
            max_tokens=self.model.max_tokens,
            options_json=json.dumps(self.model.options),
        )

    def take_from_budget(self, *, extra: bool = False) -> bool:
        if not self.limits.budget.take(self, extra=extra):
            return False
        if not self._budget.take(self, extra=extra):
            self.limits.budget.give_back(self)
            return False
        return True

    def return_to_budget(self) -> None:
        """For a call that never went to the service."""
        self._budget.give_back(self)

    async def wait_for_budget(self) -> None:
        await self._budget.wait(self)
        await self.limits.budget.wait(self)

    def open_ask(self) -> OpenAsk:
        """Its first call has been taken from the budget already, so no wait comes out of the timeout."""
        self.ask = OpenAsk()
        return self.ask

    @property
    def used(self) -> bool:
        return bool(self._calls or self.ask.outcomes)

    @property
    def is_overspent(self) -> bool:
        return self._dollars >= self.allowance.dollars

    def meter(self, tokens: Tokens | None, worst_cost: float) -> None:
        self._calls.append(tokens)
        bill = self.model.bill(tokens)
        self._dollars += worst_cost if bill is None else bill

    def usage(self) -> ModelUsage:
        return usage_of(self.model, self._calls)

    def usage_in(self, ask: OpenAsk) -> ModelUsage:
        return usage_of(self.model, [outcome.tokens for outcome in ask.outcomes])


def usage_of(model: Model, calls: Sequence[Tokens | None]) -> ModelUsage:
    """The sum of some calls, each given by its tokens, or by None if they are unknown."""
    metered = [tokens for tokens in calls if tokens is not None]
    total = Tokens(*map(sum, zip(*metered, strict=True)))
    # Each call is priced by itself, since its length decides its tier.
    cost = math.fsum(model.cost(tokens) or 0.0 for tokens in metered)
    return ModelUsage(
        id=model.id,
        requests=len(calls),
        unmetered_requests=len(calls) - len(metered),
        input_tokens=total.input,
        output_tokens=total.output,
        cache_read_tokens=total.cache_read,
        cache_write_tokens=total.cache_write,
        cost_usd=round(cost, 10) if model.prices or not calls else None,
    )
