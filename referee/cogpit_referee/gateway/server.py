"""The Messages API that the seats call: who may call it, and how often."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Self

from aiohttp import web

from cogpit_referee.gateway.accounts import Account, OpenAsk
from cogpit_referee.gateway.limits import ModelLimits, RequestBudget
from cogpit_referee.gateway.messages import error_of
from cogpit_referee.gateway.models import Model
from cogpit_referee.gateway.outcome import Outcome
from cogpit_referee.gateway.screening import MAX_REQUEST_BYTES, Refused, Screened, screen
from cogpit_referee.web_server import serving

CALLS_PER_ASK = 4
# A refusal is slow, so that a seat that floods the gateway takes little of the referee's time.
REFUSAL_SECONDS = 0.05
JOURNAL_BODY_BYTES = 70_000


class Gateway(ABC):
    """Lives for one match, and so do its keys. A subclass says how a call gets to the service."""

    def __init__(
        self, models: Mapping[str, Model], requests_per_minute: int, host: str, warn: Callable[[str], None]
    ) -> None:
        """`models` are those that can be called, by id."""
        self._models = models
        self._warn = warn
        waiting = (
            f"waiting for the request budget: a match may make {requests_per_minute} model calls a minute. "
            "To lift that limit, set requests_per_minute=0"
        )
        self._budget = RequestBudget(requests_per_minute, lambda: warn(waiting))
        self._warned_of_cuts: set[str] = set()
        self._host = host
        self._accounts: dict[str, Account] = {}
        self._stack = contextlib.AsyncExitStack()

    async def __aenter__(self) -> Self:
        route = web.post("/v1/messages", self._handle)
        self.port = await self._stack.enter_async_context(
            serving(route, self._host, 0, max_request_bytes=MAX_REQUEST_BYTES)
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def open_account(self, slot: int, model_id: str, user: str) -> Account | None:
        """None if that model cannot be called. `user` is how messages name the seat."""
        model = self._models.get(model_id)
        if model is None:
            return None
        account = Account(slot, user, model, self._budget, self._limits_of(model.id))
        self._accounts[account.key] = account
        return account

    def _limits_of(self, model_id: str) -> ModelLimits:
        """No limits, unless this gateway is the one that calls the service."""
        return ModelLimits(RequestBudget(0))

    async def prepare(self, users: Sequence[Account]) -> None:
        """Before play, with the accounts of the seats that say they consult a model."""
        self._budget.sharers = max(1, len(users))

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        account = self._accounts.get(bearer) or self._accounts.get(request.headers.get("x-api-key", ""))
        if account is None:
            return await refusal(401, "this is not the key that Start gave")
        if not account.ask.is_open:
            return await refusal(429, "a seat is served only while it has an ask with prompt text open")
        return await self._serve(request, account, account.ask)

    def _meter(self, account: Account, screened: Screened, outcome: Outcome) -> None:
        account.meter(outcome.tokens, screened.worst_cost)
        warning = outcome.tokens and account.watch.warning(screened.fields, outcome.tokens.prompt)
        if warning and account.model.id not in self._warned_of_cuts:
            self._warned_of_cuts.add(account.model.id)
            self._warn(warning)

    @abstractmethod
    async def _serve(self, request: web.Request, account: Account, ask: OpenAsk) -> web.StreamResponse: ...


def count_call(account: Account, ask: OpenAsk) -> str:
    """Counts one more call of the ask, or says why there may be none now."""
    if ask.in_flight or ask.made >= CALLS_PER_ASK:
        return f"an ask allows {CALLS_PER_ASK} calls, one at a time"
    if ask.made and not account.take_from_budget(extra=True):
        return "this seat's share of the request budget is used up"
    ask.made += 1
    return ""


async def body_of(request: web.Request) -> bytes | None:
    """None if it is too large."""
    try:
        return await request.read()
    except web.HTTPRequestEntityTooLarge:
        return None


def screened_or_refused(body: bytes | None, account: Account, ask: OpenAsk) -> Screened | web.Response:
    status, why = 413, "a request may be 256 KiB"
    if body is not None:
        try:
            return screen(body, account)
        except Refused as refused:
            status, why = 400, str(refused)
    ask.failure = None
    ask.journal.append({"status": status, "refused": why})
    return error_response(status, why)


def journal_of(outcome: Outcome, seconds: float) -> dict[str, object]:
    response = outcome.body[:JOURNAL_BODY_BYTES].decode(errors="replace")
    return {"status": outcome.status, "response": response, "seconds": round(seconds, 4)}


def error_response(status: int, message: str) -> web.Response:
    return web.json_response(error_of(status, message), status=status)


async def refusal(status: int, message: str) -> web.Response:
    await asyncio.sleep(REFUSAL_SECONDS)
    return error_response(status, message)
