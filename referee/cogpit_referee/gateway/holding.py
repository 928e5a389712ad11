"""The gateway of a rated match, where the service's failure is nobody's move.

It holds each call, with the seat's clock stopped, until its courier has an answer. A streamed answer is
passed on only when it is whole, since half of one could not be taken back.
"""

import asyncio
import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from aiohttp import web

from cogpit_referee.gateway.accounts import Account, OpenAsk
from cogpit_referee.gateway.courier import Call, Courier, Delivery
from cogpit_referee.gateway.models import Model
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


@dataclass
class _HeldCall:
    """One call of an ask, kept until the ask closes."""

    body: bytes | None
    stream: bool
    delivery: asyncio.Task[Delivery]
    # Who last asked for it, and in which asking of its ask.
    client: web.Request
    asking: int
    delivered: bool = False

    def is_unclaimed(self, ask: OpenAsk) -> bool:
        """Its player has been asked again since, or hung up before the answer came."""
        return self.asking < ask.askings or (not self.delivered and self.client.transport is None)


class HoldingGateway(Gateway):
    def __init__(
        self,
        courier: Courier,
        models: Mapping[str, Model],
        *,
        requests_per_minute: int,
        host: str,
        warn: Callable[[str], None],
    ) -> None:
        super().__init__(models, requests_per_minute, host, warn)
        self._courier = courier
        # By account, its latest ask and the calls made for it.
        self._held: dict[Account, tuple[OpenAsk, list[_HeldCall]]] = {}
        self._repeats: Counter[str] = Counter()

    async def _serve(self, request: web.Request, account: Account, ask: OpenAsk) -> web.StreamResponse:
        body = await body_of(request)
        if not ask.is_open or ask.blamed:
            return await refusal(429, "the ask has closed")
        calls = self._calls_of(account, ask)
        # A player that gave up and sends the same bytes again gets the same answer: no second bill, no second draw.
        held = next((call for call in calls if call.body == body and call.is_unclaimed(ask)), None)
        if held is None:
            if account.is_overspent:
                ask.failure, ask.blamed = account.allowance.out_of_money(), True
                return await refusal(402, f"this seat has {ask.failure.detail}")
            if why := count_call(account, ask):
                return await refusal(429, why)
            screened = screened_or_refused(body, account, ask)
            if isinstance(screened, web.Response):
                return screened
            ask.in_flight = delivery = asyncio.create_task(self._deliver(account, ask, screened))
            calls.append(held := _HeldCall(body, screened.stream, delivery, request, ask.askings))
        held.client, held.asking, held.delivered = request, ask.askings, False
        await asyncio.wait([held.delivery])
        if held.delivery.cancelled() or held.delivery.exception():
            return error_response(429, "the ask has closed")
        held.delivered |= request.transport is not None
        ask.unheard = held.client.transport is None and not held.delivered
        return _response(held.delivery.result(), stream=held.stream)

    def _calls_of(self, account: Account, ask: OpenAsk) -> list[_HeldCall]:
        if account not in self._held or self._held[account][0] is not ask:
            self._held[account] = ask, []
        return self._held[account][1]

    async def _deliver(self, account: Account, ask: OpenAsk, screened: Screened) -> Delivery:
        clock = ask.clock
        assert clock
        clock.hold()
        call = Call(
            self._key(account, screened),
            account.user,
            account.model.id,
            screened.fields,
            screened.worst_cost,
            clock.left + clock.cut_by,  # a seat that is short of time does not make the service slow
        )
        delivery = await self._courier(call)
        if delivery.remembered:
            account.return_to_budget()
        self._meter(account, screened, delivery.outcome)
        ask.outcomes.append(delivery.outcome)
        ask.journal.append({"request": screened.fields, **journal_of(delivery.outcome, delivery.seconds)})
        ask.in_flight = None
        clock.release(delivery.seconds)
        if delivery.blame:
            ask.failure, ask.blamed = delivery.blame, True
            clock.expire()
        return delivery

    def _key(self, account: Account, screened: Screened) -> str:
        request = f"{account.slot} {hashlib.sha256(ascii(screened.fields).encode()).hexdigest()[:32]}"
        self._repeats[request] += 1
        return f"{request} {self._repeats[request]}"


def _response(delivery: Delivery, *, stream: bool) -> web.Response:
    outcome = delivery.outcome
    if delivery.blame:
        return error_response(400, delivery.blame.detail)
    kind = "text/event-stream" if stream and outcome.status == 200 else "application/json"
    return web.Response(status=outcome.status, body=outcome.body, content_type=kind)
