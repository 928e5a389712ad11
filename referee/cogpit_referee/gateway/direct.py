"""The gateway of a single match, which calls the service itself, once, and passes on whatever comes."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from typing import Self

from aiohttp import web

from cogpit_referee.failures import Cause, Failure
from cogpit_referee.gateway.accounts import Account, OpenAsk
from cogpit_referee.gateway.credentials import Credentials
from cogpit_referee.gateway.limits import Purse
from cogpit_referee.gateway.models import model_table
from cogpit_referee.gateway.outcome import Outcome
from cogpit_referee.gateway.probe import probe, require_price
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
from cogpit_referee.gateway.service import Service


class DirectGateway(Gateway):
    def __init__(
        self,
        credentials: Credentials,
        purse: Purse,
        *,
        requests_per_minute: int,
        host: str,
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        super().__init__(model_table(), requests_per_minute, host, warn)
        self._service = Service(credentials)
        self._purse = purse
        self._warn = warn

    async def __aenter__(self) -> Self:
        await self._stack.enter_async_context(self._service)
        return await super().__aenter__()

    async def prepare(self, users: Sequence[Account]) -> None:
        """Makes a test call to each model."""
        await super().prepare(users)
        for model_id, model in {user.model_id: user.model for user in users}.items():
            require_price(model_id, model, self._purse)
            if outage := await probe(self._service, model_id, model, self._purse):
                self._warn(f"the model service {outage} (a test call to {model_id}); playing anyway")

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
        unpriced = self._purse.limit is not None and not account.model.priced
        ticket = None if unpriced else self._purse.reserve(screened.worst_cost)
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
        ask.failure, ask.retry_after = None, 0
        try:
            await self._service.call(screened.fields, outcome, relay)
        finally:
            account.meter(outcome.tokens)
            self._purse.settle(ticket, account.model.bill(outcome.tokens))
        entry |= journal_of(outcome, clock() - began)
        if outcome.outage:
            ask.failure = Failure(Cause.PROVIDER, f"the model service {outcome.outage}")
            ask.retry_after = outcome.retry_after
        if stream.prepared:
            return stream
        if ask.failure:
            response = error_response(outcome.status if outcome.status >= 400 else 502, ask.failure.detail)
            if outcome.retry_after:
                response.headers["retry-after"] = f"{outcome.retry_after:g}"
            return response
        return web.Response(status=outcome.status, body=outcome.body, content_type="application/json")
