"""The prompt player that runs inside the referee."""

import json
from typing import Any

from google.protobuf.message import Message

from cogpit_player.prompt_player import PromptPlayer, answer_of
from cogpit_proto.v1.seat_pb2 import Ask, Failure, ModelAccess
from cogpit_referee.gateway.gateway import Gateway


class LocalPromptPlayer(PromptPlayer):
    """It sends the same requests as one in a process of its own, but hands them straight to the gateway.

    The gateway answers only with a checked message or an error, so there is nothing for the SDK to do,
    and loading it would cost each worker five seconds and a hundred megabytes.
    """

    def __init__(self, standing_orders: str, gateway: Gateway) -> None:
        super().__init__(standing_orders)
        self._gateway = gateway

    async def connect(self, access: ModelAccess) -> None:
        """There is nothing to connect to."""

    async def send(self, request: dict[str, Any], ask: Ask) -> Message:
        access = self._start.model

        async def body() -> bytes:
            return json.dumps(request | json.loads(access.options_json)).encode()

        response = await self._gateway.post([access.key], body)
        if response.status != 200:
            said = response.body[:300].decode(errors="replace")
            detail = f"the request was rejected ({response.status}): {said}"
            return Failure(cause=Failure.CAUSE_ERROR, detail=detail)
        return answer_in(response.body)


def answer_in(body: bytes) -> Message:
    """The text of a message of the Messages API, or the Failure that its refusal amounts to."""
    message = json.loads(body)
    texts = (block["text"] for block in message["content"] if block["type"] == "text")
    return answer_of(message.get("stop_reason"), texts)
