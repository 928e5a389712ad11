"""The gateway of a single match, which calls the service itself, once, and passes on whatever comes."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Self

from aiohttp import web

from cogpit_referee.failures import Cause, Failure
from cogpit_referee.gateway.accounts import Account, OpenAsk
from cogpit_referee.gateway.limits import ModelLimits, RequestBudget
from cogpit_referee.gateway.messages import error_of, written
from cogpit_referee.gateway.models import Model
from cogpit_referee.gateway.outcome import Outcome, Trouble
from cogpit_referee.gateway.probe import diagnosis, probe, require_price, require_usable
from cogpit_referee.gateway.screening import Screened
from cogpit_referee.gateway.server import (
    Gateway,
    body_of,
    count_call,
    error_response,
    journal_of,
    refusal,
    screened_or_refused,
)
from cogpit_referee.gateway.service import Services
from cogpit_referee.gateway.spending import Spending

# What a seat is told, where services differ. Any other failure keeps its status, or is a 502.
_STATUSES = {
    Trouble.RATE_LIMIT: 429,
    Trouble.NO_CREDIT: 402,
    Trouble.BAD_KEY: 401,
    Trouble.UNKNOWN_MODEL: 404,
}


class DirectGateway(Gateway):
    def __init__(
        self,
        models: Mapping[str, Model],
        spending: Spending,
        *,
        requests_per_minute: int,
        host: str,
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        super().__init__(models, requests_per_minute, host, warn)
        self._services = Services(models)
        self._spending = spending
        self._limits = {model_id: _limits_in_row(model, warn) for model_id, model in models.items()}
        self._told: set[tuple[str, Trouble]] = set()

    async def __aenter__(self) -> Self:
        await self._stack.enter_async_context(self._services)
        return await super().__aenter__()

    def _limits_of(self, model_id: str) -> ModelLimits:
        return self._limits[model_id]

    async def prepare(self, users: Sequence[Account]) -> None:
        """Makes a test call to each model."""
        await super().prepare(users)
        for model in {user.model.id: user.model for user in users}.values():
            require_price(model, self._spending)
            limits, endpoint = self._limits[model.id], self._services.endpoint(model)
            seats = [user.user for user in users if user.model is model]
            limits.budget.sharers, names = len(seats), ", ".join(seats)
            limits.budget.take(self)
            test = await probe(self._services, model, self._spending)
            require_usable(test, model, endpoint, names)
            limits.pause(test.retry_after)
            if test.trouble:
                self._warn(
                    f"playing anyway, though a test call failed. {diagnosis(test, model, endpoint, names)}"
                )

    async def _serve(self, request: web.Request, account: Account, ask: OpenAsk) -> web.StreamResponse:
        if why := count_call(account, ask):
            return await refusal(429, why)
        ask.in_flight = call = asyncio.create_task(self._book(request, account, ask))
        try:
            return await call
        except asyncio.CancelledError:
            return error_response(429, "the ask has closed")
        finally:
            ask.in_flight = None

    async def _book(self, request: web.Request, account: Account, ask: OpenAsk) -> web.StreamResponse:
        screened = screened_or_refused(await body_of(request), account, ask)
        if isinstance(screened, web.Response):
            return screened
        unpriced = self._spending.limit is not None and not account.model.prices
        ticket = None if unpriced else self._spending.reserve(screened.worst_cost)
        if ticket is None:
            ask.failure = Failure(Cause.SPEND_LIMIT, "the call could pass the spending limit")
            return error_response(402, ask.failure.detail)
        return await self._forward(request, account, ask, screened, ticket)

    async def _forward(
        self, request: web.Request, account: Account, ask: OpenAsk, screened: Screened, ticket: int
    ) -> web.StreamResponse:
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})

        async def relay(line: bytes) -> None:
            # A seat that hangs up is still metered to the end.
            with contextlib.suppress(ConnectionError):
                if not stream.prepared:
                    await stream.prepare(request)
                await stream.write(line)

        clock = asyncio.get_running_loop().time
        outcome, began = Outcome(), clock()
        entry: dict[str, object] = {"request": screened.fields}
        ask.journal.append(entry)
        ask.outcomes.append(outcome)
        ask.failure = None
        try:
            await self._services.call(account.model, screened.fields, outcome, relay)
        finally:
            self._meter(account, screened, outcome)
            self._spending.settle(ticket, account.model.bill(outcome.tokens))
        entry |= journal_of(outcome, clock() - began)
        if outcome.service_failed:
            ask.failure = self._note_failure(account, outcome)
        if not stream.prepared:
            return _response(outcome, ask.failure)
        if outcome.trouble:
            await relay(written(error_of(_status_of(outcome), f"the model service {outcome.report}")))
        return stream

    def _note_failure(self, account: Account, outcome: Outcome) -> Failure:
        model = account.model
        account.limits.pause(outcome.retry_after)
        if outcome.trouble and outcome.trouble.lasts and (model.id, outcome.trouble) not in self._told:
            self._told.add((model.id, outcome.trouble))
            self._warn(diagnosis(outcome, model, self._services.endpoint(model), account.user))
        return Failure(Cause.PROVIDER, f"the model service {outcome.report}")


def _limits_in_row(model: Model, warn: Callable[[str], None]) -> ModelLimits:
    waiting = f"waiting for {model.id}, whose row of the model table allows {model.requests_per_minute} calls a minute"
    return ModelLimits(RequestBudget(model.requests_per_minute, lambda: warn(waiting)), model.concurrency)


def _status_of(failed: Outcome) -> int:
    assert failed.trouble
    return _STATUSES.get(failed.trouble) or (failed.status if failed.status >= 400 else 502)


def _response(outcome: Outcome, failure: Failure | None) -> web.Response:
    if failure is None:
        return web.Response(status=outcome.status, body=outcome.body, content_type="application/json")
    response = error_response(_status_of(outcome), failure.detail)
    if outcome.retry_after:
        response.headers["retry-after"] = f"{outcome.retry_after:g}"
    return response
