"""The one service through which a run makes all its model calls."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any, Self

from cogpit_referee.errors import OutOfBudget
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models.api.outcome import Outcome
from cogpit_referee.models.model import Model
from cogpit_referee.models.service.calls import AnswerCache, Call, Delivery
from cogpit_referee.models.service.channel import TEST_SECONDS, Channel, Transport, Try
from cogpit_referee.models.service.concurrency import WIDEST
from cogpit_referee.models.service.ledger import Ledger
from cogpit_referee.models.service.retries import PatientCall

if TYPE_CHECKING:
    from cogpit_referee.models.api.client import HttpClient

# After so long with no answer from a model, a rated run stops.
PATIENCE_SECONDS = 300
_OVER_THE_LIMIT = Failure(Cause.SPEND_LIMIT, "the call could pass the spending limit")


class ModelService:
    """It owns each model's queue and limits, the test call, the connections and the ledger."""

    def __init__(
        self,
        ledger: Ledger | None = None,
        warn: Callable[[str], None] = lambda message: None,
        *,
        patient: bool = False,
        start_wide: bool = True,
        cache: AnswerCache | None = None,
        transport: Transport | None = None,
    ) -> None:
        """A patient service sees each call through, as rated matches need. Any other sends it once.

        Unless it starts wide, it begins with one call at a time, and finds out what each model keeps up with.
        `transport` stands in for HTTP.
        """
        self.ledger = ledger or Ledger()
        self._warn = warn
        self._patient = patient
        self._first_width = WIDEST if start_wide else 1
        self._cache = cache
        self._transport = transport or self._send_over_http
        self._client: HttpClient | None = None
        self._channels: dict[str, Channel] = {}
        self._tested: set[str] = set()
        self._testing: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._warned_of: set[Hashable] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._client:
            await self._client.close()

    async def test(self, model: Model, seconds: float = TEST_SECONDS) -> tuple[Try, str]:
        """A test call, and what to tell the user if it failed for now. What waiting cannot mend is a Mistake."""
        channel = self._channel(model)
        async with channel.throttle.permit():
            test = await channel.test(seconds)
        self._tested.add(model.id)
        self._heed_retry_after(channel, test, PATIENCE_SECONDS if self._patient else TEST_SECONDS)
        return test, channel.diagnosis(test.outcome) if test.outcome.trouble else ""

    async def check(self, model: Model, users: str) -> None:
        """Before play. A model gets one test call in a run, however many matches check it."""
        self._channel(model).users = users
        async with self._testing[model.id]:
            if model.id not in self._tested and (problem := (await self.test(model))[1]):
                what_now = "the league will wait, since" if self._patient else "playing anyway, though"
                self._warn(f"{what_now} a test call failed. {problem}")

    async def deliver(self, call: Call, on_send: Callable[[], None] = lambda: None) -> Delivery:
        """A patient service raises Stopped or a Mistake if the run cannot go on. Any other gives a failure."""
        if self._cache and (stored := self._cache.answer(call.match, call.key)):
            return stored
        if self._patient:
            channel = self._channel(call.model)
            channel.users = channel.users or call.user
            delivery = await PatientCall(call, channel, PATIENCE_SECONDS).see_through()
        else:
            delivery = await self._send_once(call, on_send)
        if delivery.blamed and delivery.failure:
            self._warn_of_blame(call, delivery.failure)
        if self._cache:
            self._cache.keep_answer(call.match, call.key, delivery, call.cost_of(delivery))
        return delivery

    def width_of(self, model: Model) -> int:
        """How many calls it is sent at once, for now."""
        return self._channel(model).throttle.concurrency.width

    def waiting_for(self) -> str:
        """What holds calls up, in words for the user, or ""."""
        waits = (channel.throttle.describe_wait() for channel in self._channels.values())
        return next(filter(None, waits), "")

    def _channel(self, model: Model) -> Channel:
        if model.id not in self._channels:
            if self.ledger.limit is not None:
                model.require_price("--max-spend")
            self._channels[model.id] = Channel(model, self._transport, self.ledger, self._first_width)
        return self._channels[model.id]

    async def _send_over_http(self, model: Model, request: Mapping[str, Any], outcome: Outcome) -> None:
        # Many runs call no model, and aiohttp takes longer to import than their matches take to play.
        from cogpit_referee.models.api.client import HttpClient

        self._client = self._client or HttpClient()
        await self._client.send(model, request, outcome)

    async def _send_once(self, call: Call, on_send: Callable[[], None]) -> Delivery:
        try:
            channel = self._channel(call.model)
        except Mistake:  # a seat that came after the start has a model with no price
            return Delivery(None, 0, _OVER_THE_LIMIT)
        if channel.throttle.is_held_by_its_row:
            limit = f"whose row of the model table allows {call.model.requests_per_minute} calls a minute"
            self._warn_once(call.model.id, f"waiting for {call.model.id}, {limit}")
        try:
            async with channel.throttle.permit():
                last = await channel.send(call.request, call.seconds, on_send)
                self._heed_retry_after(channel, last, call.seconds)
        except OutOfBudget:
            return Delivery(None, 0, _OVER_THE_LIMIT)
        outcome = last.outcome
        if not outcome.service_failed:
            return Delivery(outcome, last.seconds)
        if outcome.trouble and outcome.trouble.lasts:
            self._warn_once((call.model.id, outcome.trouble), channel.diagnosis(outcome))
        cause = Cause.TIMEOUT if last.timed_out else Cause.PROVIDER
        return Delivery(outcome, last.seconds, Failure(cause, f"the model service {outcome.report}"))

    def _heed_retry_after(self, channel: Channel, last: Try, longest_wait: float) -> None:
        if 0 < last.outcome.retry_after <= longest_wait:
            channel.throttle.pause(last.outcome.retry_after)

    def _warn_of_blame(self, call: Call, failure: Failure) -> None:
        message = f"{call.user} falls back, since {failure.detail} ({call.model.id})."
        if failure.cause is Cause.TIMEOUT:
            message += " If the model is just slow, raise reply_timeout."
        self._warn_once((call.model.id, failure.cause), message)

    def _warn_once(self, subject: Hashable, message: str) -> None:
        if subject not in self._warned_of:
            self._warned_of.add(subject)
            self._warn(message)
