"""The prompt player of a rated match."""

import json
from typing import TYPE_CHECKING, Any

from google.protobuf.message import Message

from cogpit_player.prompt_player import PromptPlayer, answer_of
from cogpit_proto.v1.seat_pb2 import Ask, Failure, ModelAccess

if TYPE_CHECKING:
    from aiohttp import ClientSession


class RatedPromptPlayer(PromptPlayer):
    """It sends the same requests, but posts them itself, and waits for as long as the gateway holds them.

    That gateway answers only with a checked message or a rejection, so there is nothing for the SDK to do,
    and loading it would cost each worker five seconds and a hundred megabytes.
    """

    _session: "ClientSession | None" = None

    async def connect(self, access: ModelAccess) -> None:
        import aiohttp

        self._session = aiohttp.ClientSession(
            access.url, headers={"x-api-key": access.key}, timeout=aiohttp.ClientTimeout()
        )

    async def send(self, request: dict[str, Any], ask: Ask) -> Message:
        assert self._session
        options = json.loads(self._start.model.options_json)
        async with self._session.post("/v1/messages", json=request | options) as response:
            body = await response.read()
        if response.status != 200:
            said = body[:300].decode(errors="replace")
            return Failure(
                cause=Failure.CAUSE_ERROR, detail=f"the request was rejected ({response.status}): {said}"
            )
        reply = json.loads(body)
        return answer_of(
            reply.get("stop_reason"), (block["text"] for block in reply["content"] if block["type"] == "text")
        )

    async def leave(self) -> None:
        if self._session:
            await self._session.close()
