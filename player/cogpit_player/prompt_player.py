"""The player that has a model decide, by standing orders."""

import asyncio
import importlib
import json
import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from google.protobuf.message import Message

from cogpit_player.players import Response, ScriptedPlayer, failure, model_text, ready
from cogpit_player.prompting import conversation
from cogpit_proto.schemas import with_schema
from cogpit_proto.strings import sendable
from cogpit_proto.v1.seat_pb2 import Ask, Failure, ModelAccess, Ready, Start

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

log = logging.getLogger(__name__)

_OUT_OF_TOKENS = ("max_tokens", "model_context_window_exceeded")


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
            log.warning("the prompt was cut to %d characters", start.standing_orders_cap)
            self._orders = self._orders[: start.standing_orders_cap]
        if start.model.key:
            await self.connect(start.model)
        return ready("prompt", consults_model=True)

    def answer(self, ask: Ask, view: Message) -> Response:
        if not ask.prompt:
            return super().answer(ask, view)
        access = self._start.model
        if not access.key:
            return Failure(cause=Failure.CAUSE_ERROR, detail="the match gave this seat no model")
        request = {
            "model": access.model,
            "max_tokens": access.max_tokens,
            **conversation(self._start, self._orders, ask),
        }
        return self.send(request, ask)

    def options_for(self, ask: Ask) -> dict[str, Any]:
        """The further fields of a request: those that suit the model, and any schema of the reply."""
        options: dict[str, Any] = json.loads(self._start.model.options_json)
        return with_schema(options, json.loads(ask.reply_schema)) if ask.reply_schema else options

    async def leave(self) -> None:
        if self._client:
            await self._client.close()

    async def connect(self, access: ModelAccess) -> None:
        # The import takes seconds: it must neither come out of a turn nor stall other streams.
        sdk = await asyncio.to_thread(importlib.import_module, "anthropic")
        self._client = sdk.AsyncAnthropic(
            api_key=access.key,
            base_url=access.url,
            max_retries=0,
            timeout=None,
            http_client=sdk.DefaultAsyncHttpxClient(trust_env=False),
        )
        await asyncio.to_thread(getattr, self._client, "messages")

    async def send(self, request: dict[str, Any], ask: Ask) -> Message:
        """With the model's own options added."""
        import anthropic

        assert self._client
        try:
            # The SDK's own timeout is per read, so a dripping reply would outlive it.
            async with asyncio.timeout(ask.timeout_ms / 1000):
                reply = await self._client.messages.create(**request, extra_body=self.options_for(ask))
        except TimeoutError:
            return Failure(cause=Failure.CAUSE_TIMEOUT, detail="the model did not answer in time")
        except anthropic.APIError as error:
            return failure(error)
        return answer_of(reply.stop_reason, (block.text for block in reply.content if block.type == "text"))


def answer_of(stop_reason: str | None, texts: Iterable[str]) -> Message:
    """For a model's reply, given by why it stopped and by its blocks of text."""
    if stop_reason == "refusal":
        return Failure(cause=Failure.CAUSE_REFUSAL, detail="the model refused to answer")
    return model_text("".join(texts), truncated=stop_reason in _OUT_OF_TOKENS)
