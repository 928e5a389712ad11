"""The one service through which a run makes all its model calls."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from cogpit_referee.errors import OutOfBudget
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models.api.outcome import Outcome
from cogpit_referee.models.model import Model
from cogpit_referee.models.providers import OLLAMA
from cogpit_referee.models.service.calls import AnswerCache, Call, Delivery
from cogpit_referee.models.service.channel import TEST_SECONDS, Channel, Try
from cogpit_referee.models.service.concurrency import WIDEST
from cogpit_referee.models.service.ledger import Ledger
from cogpit_referee.models.service.retries import Retries

if TYPE_CHECKING:
    from cogpit_referee.models.api.client import HttpClient

_OVER_THE_LIMIT = Failure(Cause.SPEND_LIMIT, "the call could exceed the spending limit")


class Stakes(Enum):
    """What becomes of a call that the provider does not answer."""

    # It waits, and then the run stops. No score may depend on the provider.
    RATED = auto()
    # It waits as long as its clock allows, and then falls back. What waiting cannot mend stops the match.
    ONE_MATCH = auto()
    # The same, but nothing stops a match in which people play.
    WITH_PEOPLE = auto()


class Payer(NamedTuple):
    """Whose dollars a rated call takes, and where its answer is kept."""

    ledger: Ledger
    cache: AnswerCache | None = None


class Served(NamedTuple):
    """What a service says of the model behind an id. A fact that cannot be learnt now is ""."""

    name: str = ""
    # Only Ollama gives a digest of the model.
    weights: str = ""


class ModelService:
    """It owns each model's queue and limits, the test call, the connections and the ledger."""

    def __init__(
        self,
        ledger: Ledger | None = None,
        warn: Callable[[str], None] = lambda message: None,
        *,
        stakes: Stakes = Stakes.ONE_MATCH,
        cache: AnswerCache | None = None,
    ) -> None:
        self.ledger = ledger or Ledger()
        self._warn = warn
        self._stakes = stakes
        self._cache = cache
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

    async def test(self, model: Model, seconds: float = TEST_SECONDS, **fields: object) -> tuple[Try, str]:
        """A test call, and what to tell the user if it failed for now. What waiting cannot mend is a Mistake."""
        channel = self._channel(model)
        # If even this cannot be afforded, no seat can call the model either, so it counts as passed.
        test = Try(Outcome(), 0)
        with contextlib.suppress(OutOfBudget):
            async with channel.throttle.permit():
                test = await channel.test(seconds, **fields)
        self._tested.add(model.id)
        channel.throttle.pause(test.outcome.retry_after)
        return test, channel.diagnosis(test.outcome) if test.outcome.trouble else ""

    async def check(self, model: Model, users: str) -> None:
        """Before play. A model gets one test call in a run, however many matches check it."""
        self._channel(model).users = users
        async with self._testing[model.id]:
            if model.id in self._tested:
                return
            test, problem = await self.test(model)
            # An Ollama that has not been started is no outage, which would pass by itself.
            if test.outcome.was_not_reached and model.provider == OLLAMA and model.endpoint().is_local:
                self._tested.remove(model.id)
                raise Mistake(problem)
            if problem:
                is_rated = self._stakes is Stakes.RATED
                what_now = "the league will wait, since" if is_rated else "playing anyway, though"
                self._warn(f"{what_now} a test call failed. {problem}")

    async def served(self, model: Model, users: str) -> Served:
        """Makes the test call, and returns what the service says of the model that has answered it."""
        with contextlib.suppress(Mistake):  # it is raised again if a match needs the model
            await self.check(model, users)
            weights = await self._http().ollama_digest(model) if model.provider == OLLAMA else ""
            return Served(self._channel(model).served, weights)
        return Served()

    def expect(self, model: Model, served: str) -> None:
        """Stored matches were answered under that name, so a rated run stops at any other."""
        if served and not model.is_router:
            channel = self._channel(model)
            channel.served = channel.served or served

    async def deliver(
        self, call: Call, on_send: Callable[[], None] = lambda: None, payer: Payer | None = None
    ) -> Delivery:
        """It raises Stopped or a Mistake if the run cannot go on. The run itself pays, unless another does."""
        if self._stakes is not Stakes.RATED:
            return await self._deliver_unrated(call, on_send)
        ledger, cache = payer or Payer(self.ledger, self._cache)
        channel, stored = self._channel(call.model, call.user), cache and cache.answer(call.match, call.key)
        if stored and not channel.is_from_another_model(stored.outcome):
            return stored
        delivery = await Retries(call, channel, ledger, rated=True).see_through(on_send)
        if delivery.outcome and channel.is_from_another_model(delivery.outcome):
            raise Mistake(
                f"{call.model.id} was answered by {channel.served!r}, and now by {delivery.outcome.served!r}, so the "
                "run stops. If it is a router, write router = true in its row of the model table"
            )
        if delivery.failure:
            self._warn_of_blame(call, delivery.failure)
        if cache:
            cache.keep_answer(call.match, call.key, delivery, call.cost_of(delivery))
        return delivery

    async def _deliver_unrated(self, call: Call, on_send: Callable[[], None]) -> Delivery:
        model = call.model
        try:
            channel = self._channel(model, call.user)
            if channel.throttle.is_held_by_its_row:
                limit = f"whose row of the model table allows {model.requests_per_minute} calls a minute"
                self._warn_once(model.id, f"waiting for {model.id}, {limit}")
            return await Retries(call, channel, self.ledger, rated=False).see_through(on_send)
        except OutOfBudget:
            return Delivery(None, 0, _OVER_THE_LIMIT)
        except Mistake as mistake:
            if self._stakes is Stakes.ONE_MATCH:
                raise
            self._warn_once((model.id, Mistake), str(mistake))
            return Delivery(None, 0, Failure(Cause.PROVIDER, "the model service cannot be used"))

    def width_of(self, model: Model) -> int:
        """How many matches it can keep busy, for now. Those whose calls keep failing do not count."""
        channel = self._channel(model)
        return channel.throttle.concurrency.width + min(WIDEST, channel.retrying)

    def waiting_for(self) -> str:
        """What holds calls up, in words for the user, or ""."""
        waits = (channel.throttle.describe_wait() for channel in self._channels.values())
        return next(filter(None, waits), "")

    def _channel(self, model: Model, user: str = "") -> Channel:
        if model.id not in self._channels:
            if self.ledger.limit is not None:
                model.require_price("--max-spend")
            self._channels[model.id] = Channel(model, self._send_over_http, self.ledger)
        channel = self._channels[model.id]
        channel.users = channel.users or user
        return channel

    async def _send_over_http(self, model: Model, request: Mapping[str, Any], outcome: Outcome) -> None:
        await self._http().send(model, request, outcome)

    def _http(self) -> "HttpClient":
        # Many runs call no model, and aiohttp takes longer to import than their matches take to play.
        from cogpit_referee.models.api.client import HttpClient

        self._client = self._client or HttpClient()
        return self._client

    def _warn_of_blame(self, call: Call, failure: Failure) -> None:
        message = f"a baseline decides for {call.user}, since {failure.detail} ({call.model.id})."
        if failure.cause is Cause.TIMEOUT:
            message += " If the model is just slow, raise reply_timeout."
        self._warn_once((call.model.id, failure.cause), message)

    def _warn_once(self, subject: Hashable, message: str) -> None:
        if subject not in self._warned_of:
            self._warned_of.add(subject)
            self._warn(message)
