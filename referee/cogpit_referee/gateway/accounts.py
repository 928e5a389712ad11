"""What the gateway knows of one seat: its key, its open ask, and what it has used."""

import asyncio
import json
import math
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cogpit_proto.v1.seat_pb2 import ModelAccess
from cogpit_referee.clock import UNLIMITED, SeatClock
from cogpit_referee.failures import Failure
from cogpit_referee.gateway.request_budget import RequestBudget
from cogpit_referee.models import Delivery, Model, Outcome, Tokens
from cogpit_referee.replay.formats import ModelUsage


@dataclass
class HeldCall:
    """One call of an ask. It is kept until the ask closes, in case its player gives up and sends it again."""

    body: bytes
    stream: bool
    delivery: asyncio.Task[Delivery]
    # Whether the client that last sent it has hung up, and in which asking of its ask that was.
    has_hung_up: Callable[[], bool]
    asking: int
    delivered: bool = False

    def is_unclaimed(self, askings: int) -> bool:
        """Whether its player has been asked again since, or hung up before the answer came."""
        return self.asking < askings or (not self.delivered and self.has_hung_up())


@dataclass
class OpenAsk:
    """The calls made for one attempt at a decision."""

    turn: int
    clock: SeatClock
    is_open: bool = True
    made: int = 0
    # Set once a call has been refused as one too many. It completes "it ...".
    excess: str = ""
    # How long the model took over them.
    model_seconds: float = 0
    in_flight: asyncio.Task[Any] | None = None
    # Set while the latest call has failed through no fault of the seat.
    failure: Failure | None = None
    # That failure is the seat's own fault after all, and gets no retry.
    blamed: bool = False
    # Goes up when a player that gave up on a held call is asked again.
    askings: int = 0
    # The player had hung up when the latest answer came.
    unheard: bool = False
    journal: list[dict[str, object]] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    held: list[HeldCall] = field(default_factory=list)

    def thoughts(self) -> list[str]:
        return [outcome.thought for outcome in self.outcomes]

    def close(self) -> None:
        self.is_open = False
        if self.in_flight:
            self.in_flight.cancel()


class Account:
    """One seat's access to one model, for one match."""

    def __init__(self, slot: int, user: str, model: Model, budget: RequestBudget, *, is_prompt: bool) -> None:
        self.key = f"cogpit-seat-{secrets.token_urlsafe(24)}"
        self.slot = slot
        # How messages name the seat.
        self.user = user
        self.model = model
        # All the seats of the match share it.
        self.budget = budget
        # Whether its requests are those that Cogpit builds for a prompt seat.
        self.is_prompt = is_prompt
        # Whether it is a prompt seat whose requests carry the schema of its reply.
        self.has_had_a_schema = False
        # The names under which its calls were answered.
        self.served: set[str] = set()
        self.allowance = UNLIMITED
        # What counts against that. A call whose cost is unknown counts at its worst.
        self._dollars = 0.0
        self.ask = OpenAsk(0, SeatClock(0), is_open=False)
        # The tokens of each call, or None for one that ended before its usage came.
        self._calls: list[Tokens | None] = []

    def access(self) -> ModelAccess:
        return ModelAccess(
            key=self.key,
            model=self.model.id,
            max_tokens=self.model.max_tokens,
            options_json=json.dumps(self.model.options),
        )

    def open_ask(self, turn: int, clock: SeatClock) -> OpenAsk:
        """Its first call has been taken from the budget already, so no wait comes out of the timeout."""
        self.ask = OpenAsk(turn, clock)
        return self.ask

    @property
    def used(self) -> bool:
        return bool(self._calls or self.ask.outcomes)

    @property
    def is_overspent(self) -> bool:
        return self._dollars >= self.allowance.dollars

    def meter(self, tokens: Tokens | None, request: Mapping[str, Any], *, charged: bool = True) -> None:
        """A try that the provider wasted is counted, but is not charged to the seat's allowance."""
        self._calls.append(tokens)
        if charged:
            bill = self.model.bill(tokens)
            self._dollars += self.model.worst_cost(request) if bill is None else bill

    def usage(self) -> ModelUsage:
        usage = usage_of(self.model, self._calls)
        if names := sorted(filter(None, self.served)):
            usage["served"] = ", ".join(names)
        if self.has_had_a_schema:
            usage["reply_schema"] = True
        return usage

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
