"""Who may call a model, and how often. A call is held, with its seat's clock stopped, until it is delivered."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any

from cogpit_referee.gateway.accounts import Account, HeldCall, OpenAsk
from cogpit_referee.gateway.request_budget import RequestBudget
from cogpit_referee.gateway.responses import Response, error_response, response_to
from cogpit_referee.gateway.screening import MAX_REQUEST_BYTES, Refused, screen
from cogpit_referee.log import log
from cogpit_referee.models import Call, CallKeys, Delivery, Model, Outcome, Upstream
from cogpit_referee.settings import CALLS_PER_ASK

# A refusal is slow, so that a seat that floods the gateway takes little of the referee's time.
REFUSAL_SECONDS = 0.05
JOURNAL_BODY_BYTES = 70_000


class Gateway:
    """It lives for one match, and so do its keys."""

    def __init__(
        self,
        service: Upstream,
        models: Mapping[str, Model],
        *,
        match: str,
        requests_per_minute: int = 0,
        calls_per_ask: int = CALLS_PER_ASK,
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        """`models` are those that can be called, by id."""
        # Set while it is served over HTTP.
        self.port: int | None = None
        self._service = service
        self._models = models
        self._match = match
        self._warn = warn
        self._requests_per_minute = requests_per_minute
        self._calls_per_ask = calls_per_ask
        self._budget = RequestBudget(requests_per_minute, self._announce_wait)
        self._accounts: dict[str, Account] = {}
        self._keys = CallKeys()

    @contextlib.asynccontextmanager
    async def served_by(self, server: contextlib.AbstractAsyncContextManager[int]) -> AsyncIterator[None]:
        """Runs that HTTP server during the block, and notes its port, which is where seats then reach the gateway."""
        async with server as self.port:
            yield

    def open_account(self, slot: int, model_id: str, user: str, *, is_prompt: bool = False) -> Account | None:
        """None if that model cannot be called. `user` is how messages name the seat."""
        if model_id not in self._models:
            return None
        account = Account(slot, user, self._models[model_id], self._budget, is_prompt=is_prompt)
        self._accounts[account.key] = account
        return account

    def account_of(self, slot: int) -> Account | None:
        return next((account for account in self._accounts.values() if account.slot == slot), None)

    async def prepare(self, users: Sequence[Account]) -> None:
        """Before play, with the accounts of the seats that say they consult a model."""
        self._budget.sharers = max(1, len(users))
        for model_id in dict.fromkeys(account.model.id for account in users):
            names = ", ".join(account.user for account in users if account.model.id == model_id)
            await self._service.check(self._models[model_id], names)

    async def post(
        self,
        keys: Iterable[str],
        read_body: Callable[[], Awaitable[bytes | None]],
        has_hung_up: Callable[[], bool] = lambda: False,
    ) -> Response:
        """Answers one request. Its body is read only if one of its keys has an ask open, and is None if too large."""
        account = next(filter(None, map(self._accounts.get, keys)), None)
        if account is None:
            return await _slow_refusal(401, "this is not the key that Start gave")
        ask = account.ask
        if not ask.is_open:
            return await _slow_refusal(429, "a seat is served only while it has an ask with prompt text open")
        body = await read_body()
        if not ask.is_open or ask.blamed:
            return await _slow_refusal(429, "the ask has closed")
        # A player that gave up and sends the same bytes again gets the same answer: no second bill, no second draw.
        held = next((call for call in ask.held if call.body == body and call.is_unclaimed(ask.askings)), None)
        if held:
            held.has_hung_up, held.asking, held.delivered = has_hung_up, ask.askings, False
        elif refusal := _count_call(account, self._calls_per_ask):
            return await _slow_refusal(*refusal)
        elif body is None or len(body) > MAX_REQUEST_BYTES:
            return _rejection(ask, 413, "a request may be 256 KiB")
        else:
            try:
                held = self._hold(account, body, has_hung_up)
            except Refused as refused:
                return _rejection(ask, 400, str(refused))
        await asyncio.wait([held.delivery])
        if held.delivery.cancelled() or held.delivery.exception():
            return error_response(429, "the ask has closed")
        held.delivered |= not has_hung_up()
        ask.unheard = held.has_hung_up() and not held.delivered
        return response_to(held.delivery.result(), stream=held.stream)

    def _hold(self, account: Account, body: bytes, has_hung_up: Callable[[], bool]) -> HeldCall:
        request, ask = screen(body, account.model), account.ask
        ask.failure = None
        ask.in_flight = delivery = asyncio.create_task(self._deliver(account, ask, request))
        ask.held.append(HeldCall(body, bool(request.get("stream")), delivery, has_hung_up, ask.askings))
        return ask.held[-1]

    async def _deliver(self, account: Account, ask: OpenAsk, request: dict[str, Any]) -> Delivery:
        clock = ask.clock
        clock.hold()
        call = Call(
            model=account.model,
            request=request,
            seconds=clock.timeout,
            user=account.user,
            match=self._match,
            key=self._keys.next_for(account.slot, request),
            by_cogpit=account.is_prompt,
            slot=account.slot,
            turn=ask.turn,
        )
        sent = asyncio.Event()
        try:
            delivery = await self._service.deliver(call, sent.set)
        except asyncio.CancelledError:
            if sent.is_set():
                account.meter(None, request)
            raise
        if delivery.from_cache:
            self._budget.give_back(account)
        for tokens in delivery.wasted:
            account.meter(tokens, request, charged=delivery.blamed)
        if delivery.outcome:
            account.meter(delivery.outcome.tokens, request)
            account.served.add(delivery.outcome.served)
            ask.outcomes.append(delivery.outcome)
            ask.journal.append(_journal_entry(request, delivery.outcome, delivery.seconds))
        ask.in_flight, ask.failure, ask.blamed = None, delivery.failure, delivery.blamed
        ask.model_seconds += delivery.seconds
        clock.release()
        if delivery.failure:
            clock.expire()
        return delivery

    def _announce_wait(self) -> None:
        log("calls_waiting", match=self._match, cause="requests_per_minute")
        self._warn(
            f"waiting for the request budget: a match may make {self._requests_per_minute} model calls a minute. "
            "To lift that limit, set requests_per_minute=0"
        )


def _count_call(account: Account, most: int) -> tuple[int, str] | None:
    """Counts one more call of the open ask, or gives the status and the reason for refusing it."""
    ask = account.ask
    if account.is_overspent:
        ask.failure, ask.blamed = account.allowance.out_of_money(), True
        return 402, f"this seat has {ask.failure.detail}"
    if ask.in_flight:
        return 429, "an ask allows one call at a time"
    if ask.made >= most:
        ask.excess = (
            f"wanted more model calls in one ask than the setting calls_per_ask allows, which is {most}"
        )
        return 429, f"this seat {ask.excess}"
    if ask.made and not account.budget.take(account, extra=True):
        return 429, "this seat's share of the request budget is used up"
    ask.made += 1
    return None


def _rejection(ask: OpenAsk, status: int, why: str) -> Response:
    ask.failure = None
    ask.journal.append({"status": status, "refused": why})
    return error_response(status, why)


async def _slow_refusal(status: int, why: str) -> Response:
    await asyncio.sleep(REFUSAL_SECONDS)
    return error_response(status, why)


def _journal_entry(request: Mapping[str, Any], outcome: Outcome, seconds: float) -> dict[str, object]:
    response = outcome.body[:JOURNAL_BODY_BYTES].decode(errors="replace")
    answer = {"status": outcome.status, "response": response, "served": outcome.served}
    return {"request": request, **answer, "seconds": round(seconds, 4)}
