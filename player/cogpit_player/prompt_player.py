"""The player that has a model decide, by standing orders."""

import asyncio
import importlib
import json
import logging
from typing import TYPE_CHECKING

from google.protobuf.message import Message

from cogpit_player.players import Response, ScriptedPlayer, failure, model_text, ready
from cogpit_player.prompting import conversation
from cogpit_proto.strings import sendable
from cogpit_proto.v1.seat_pb2 import Ask, Failure, Ready, Start

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

log = logging.getLogger(__name__)


class PromptPlayer(ScriptedPlayer):
    """Sends each ask with prompt text to the model. The default baseline executes the others."""

    def __init__(self, standing_orders: str) -> None:
        super().__init__()
        self._orders = sendable(standing_orders)
        self._client: AsyncAnthropic | None = None

    async def join(self, start: Start) -> Ready:
        joined = await super().join(start)
        if joined.refusal:
            return joined
        self._start = start
        if len(self._orders) > start.standing_orders_cap:
            log.warning("standing orders cut to %d characters", start.standing_orders_cap)
            self._orders = self._orders[: start.standing_orders_cap]
        if start.model.key:
            # The import takes seconds: it must neither come out of a turn nor stall other streams.
            sdk = await asyncio.to_thread(importlib.import_module, "anthropic")
            self._client = sdk.AsyncAnthropic(
                api_key=start.model.key,
                base_url=start.model.url,
                max_retries=0,
                timeout=None,
                http_client=sdk.DefaultAsyncHttpxClient(trust_env=False),
            )
            await asyncio.to_thread(getattr, self._client, "messages")
        return ready("prompt", consults_model=True)

    def answer(self, ask: Ask, view: Message) -> Response:
        return self._consult(ask) if ask.prompt else super().answer(ask, view)

    async def leave(self) -> None:
        if self._client:
            await self._client.close()

    async def _consult(self, ask: Ask) -> Message:
        if self._client is None:
            return Failure(cause=Failure.CAUSE_ERROR, detail="the match gave this seat no model")
        import anthropic

        access = self._start.model
        try:
            # The SDK's own timeout is per read, so a dripping reply would outlive it.
            async with asyncio.timeout(ask.timeout_ms / 1000):
                reply = await self._client.messages.create(
                    model=access.model,
                    max_tokens=access.max_tokens,
                    extra_body=json.loads(access.options_json),
                    **conversation(self._start, self._orders, ask),
                )
        except TimeoutError:
            return Failure(cause=Failure.CAUSE_TIMEOUT, detail="the model did not answer in time")
        except anthropic.APIError as error:
            return failure(error)
        if reply.stop_reason == "refusal":
            return Failure(cause=Failure.CAUSE_REFUSAL, detail="the model refused to answer")
        text = "".join(block.text for block in reply.content if block.type == "text")
        return model_text(text, truncated=reply.stop_reason == "max_tokens")
