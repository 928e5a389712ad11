"""The Messages API that the seats call."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from typing import Self

from aiohttp import web

from cogpit_referee.failures import Cause, Failure, Outage
from cogpit_referee.gateway.accounts import Account, OpenAsk
from cogpit_referee.gateway.credentials import Credentials
from cogpit_referee.gateway.limits import Purse, RequestBudget
from cogpit_referee.gateway.models import Model, model_table
from cogpit_referee.gateway.outcome import REJECTIONS, Outcome
from cogpit_referee.gateway.probe import probe, require_price
from cogpit_referee.gateway.screening import MAX_REQUEST_BYTES, Refused, Screened, screen
from cogpit_referee.gateway.service import Service
from cogpit_referee.web_server import serving

CALLS_PER_ASK = 4
# A refusal is slow, so that a seat that floods the gateway takes little of the referee's time.
REFUSAL_SECONDS = 0.05
JOURNAL_BODY_BYTES = 70_000

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    413: "request_too_large",
    429: "rate_limit_error",
}


class Gateway:
    """Lives for one match, and so do its keys."""

    def __init__(
        self,
        credentials: Credentials,
        purse: Purse,
        *,
        requests_per_minute: int,
        host: str,
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        self._service = Service(credentials)
        self._purse = purse
        self._budget = RequestBudget(requests_per_minute)
        self._host = host
        self._warn = warn
        self._models = model_table()
        self._accounts: dict[str, Account] = {}
        self._suspects: dict[str, Model] = {}
        self._stack = contextlib.AsyncExitStack()

    async def __aenter__(self) -> Self:
        await self._stack.enter_async_context(self._service)
        route = web.post("/v1/messages", self._handle)
        self.port = await self._stack.enter_async_context(
            serving(route, self._host, 0, max_request_bytes=MAX_REQUEST_BYTES)
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def open_account(self, model_id: str) -> Account:
        account = Account(model_id, self._models[model_id], self._budget)
        self._accounts[account.key] = account
        return account

    async def prepare(self, users: Sequence[Account], *, probing: bool) -> None:
        """Checks the models of the seats that say they consult one."""
        self._budget.sharers = max(1, len(users))
        for model_id, model in {user.model_id: user.model for user in users}.items():
            require_price(model_id, model, self._purse)
            if probing and (outage := await probe(self._service, model_id, model, self._purse)):
                self._warn(f"the model service {outage} (a test call to {model_id}); playing anyway")

    async def recheck(self) -> None:
        """A rejected or unanswered call may be the seat's fault or the service's. A test call tells which."""
        while self._suspects:
            if outage := await probe(self._service, *self._suspects.popitem(), self._purse):
                raise Outage(f"the model service {outage}")

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        account = self._accounts.get(bearer) or self._accounts.get(request.headers.get("x-api-key", ""))
        if account is None:
            return await _refusal(401, "this is not the key that Start gave")
        ask = account.ask
        if not ask.is_open:
            return await _refusal(429, "a seat is served only while it has an ask with prompt text open")
        if ask.in_flight or ask.made >= CALLS_PER_ASK:
            return await _refusal(429, f"an ask allows {CALLS_PER_ASK} calls, one at a time")
        if ask.made and not account.take_from_budget(extra=True):
            return await _refusal(429, "this seat's share of the request budget is used up")
        ask.made += 1
        ask.in_flight = call = asyncio.create_task(self._serve(request, account, ask))
        try:
            return await call
        except asyncio.CancelledError:
            return _error(429, "the ask has closed")
        finally:
            ask.in_flight = None

    async def _serve(self, request: web.Request, account: Account, ask: OpenAsk) -> web.StreamResponse:
        try:
            screened = screen(await request.read(), account)
        except (Refused, web.HTTPRequestEntityTooLarge) as error:
            status, why = (
                (400, str(error)) if isinstance(error, Refused) else (413, "a request may be 256 KiB")
            )
            ask.failure = None
            ask.journal.append({"status": status, "refused": why})
            return _error(status, why)
        unpriced = self._purse.limit is not None and not account.model.priced
        ticket = None if unpriced else self._purse.reserve(screened.worst_cost)
        if ticket is None:
            ask.failure = Failure(Cause.SPEND_LIMIT, "the call could pass the spending limit")
            return _error(402, ask.failure.detail)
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
            await self._service.call(screened.fields, outcome, relay if screened.stream else None)
        finally:
            if outcome.status in REJECTIONS or (outcome.tokens is None and not outcome.outage):
                self._suspects[account.model_id] = account.model
            account.meter(outcome.tokens)
            if outcome.tokens is not None:
                self._purse.settle(ticket, account.model.cost(outcome.tokens) or 0.0)
        entry |= {
            "status": outcome.status,
            "response": outcome.body[:JOURNAL_BODY_BYTES].decode(errors="replace"),
            "seconds": round(clock() - began, 4),
        }
        if outcome.outage:
            ask.failure = Failure(Cause.PROVIDER, f"the model service {outcome.outage}")
            ask.retry_after = outcome.retry_after
        if stream.prepared:
            return stream
        if ask.failure:
            response = _error(outcome.status if outcome.status >= 400 else 502, ask.failure.detail)
            if outcome.retry_after:
                response.headers["retry-after"] = f"{outcome.retry_after:g}"
            return response
        return web.Response(status=outcome.status, body=outcome.body, content_type="application/json")


def _error(status: int, message: str) -> web.Response:
    error = {"type": _ERROR_TYPES.get(status, "api_error"), "message": message}
    return web.json_response({"type": "error", "error": error}, status=status)


async def _refusal(status: int, message: str) -> web.Response:
    await asyncio.sleep(REFUSAL_SECONDS)
    return _error(status, message)
