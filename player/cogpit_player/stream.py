"""One stream of the protocol, from the player's side."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any
from urllib.parse import urlsplit

import grpc
from google.protobuf.message import Message

from cogpit_player.players import Player, failure, refuse, unpacked
from cogpit_proto import PROTOCOL_VERSION
from cogpit_proto.v1.seat_pb2 import Ask, End, Failure, ModelText, PlayerMessage, Ready, RefereeMessage, Start

log = logging.getLogger(__name__)

REACH_SECONDS = 10


class Stream:
    """Hands a stream's asks to a player, and writes back what it answers."""

    def __init__(
        self, player: Player, context: grpc.aio.ServicerContext[RefereeMessage, PlayerMessage]
    ) -> None:
        self._player = player
        self._context = context
        self._writing = asyncio.Lock()
        self._thinking: dict[str, tuple[int, asyncio.Task[None]]] = {}

    async def run(self) -> End | None:
        """Plays until the End, which it returns, or until the referee goes away."""
        try:
            while isinstance(message := await self._context.read(), RefereeMessage):
                match message.WhichOneof("body"):
                    case "ask":
                        await self._answer(message.ask)
                    case "start":
                        ready = await self._join(message.start)
                        if ready.refusal:
                            log.warning("cannot play %s: %s", message.start.game, ready.refusal)
                        await self._write(PlayerMessage(ready=ready))
                    case "end":
                        return message.end
            return None
        finally:
            for _, task in self._thinking.values():
                task.cancel()
            await self._player.leave()

    async def _join(self, start: Start) -> Ready:
        if start.protocol_version != PROTOCOL_VERSION:
            return refuse(f"this player speaks protocol {PROTOCOL_VERSION}, not {start.protocol_version}")
        try:
            ready = await self._player.join(start)
        except Exception as error:
            log.exception("could not join the match")
            return refuse(failure(error).detail)
        if ready.consults_model and start.model.url and not await _can_reach(start.model.url):
            return refuse(
                f"it cannot reach the referee's gateway at {start.model.url}. "
                "If it is in a container, seat its image with image:REF, or run it with --network=host"
            )
        return ready

    async def _answer(self, ask: Ask) -> None:
        if replaced := self._thinking.pop(ask.kind, None):
            replaced[1].cancel()
            await self._send(replaced[0], Failure(cause=Failure.CAUSE_TIMEOUT))
        try:
            response = self._player.answer(ask, unpacked(ask.view))
        except Exception as error:
            log.exception("ask %d failed", ask.id)
            response = failure(error)
        if isinstance(response, Message):
            await self._send(ask.id, response)
        else:
            self._thinking[ask.kind] = ask.id, asyncio.create_task(self._finish(ask, response))

    async def _finish(self, ask: Ask, thinking: Coroutine[Any, Any, Message]) -> None:
        try:
            response = await thinking
        except Exception as error:
            log.exception("ask %d failed", ask.id)
            response = failure(error)
        del self._thinking[ask.kind]
        await self._send(ask.id, response)

    async def _send(self, ask_id: int, response: Message) -> None:
        message = PlayerMessage()
        message.answer.id, message.answer.takes_plans = ask_id, self._player.has_asked_for_plans
        if isinstance(response, Failure):
            message.answer.failure.CopyFrom(response)
        elif isinstance(response, ModelText):
            message.answer.text.CopyFrom(response)
        else:
            message.answer.action.Pack(response)
        await self._write(message)

    async def _write(self, message: PlayerMessage) -> None:
        async with self._writing:
            await self._context.write(message)


async def _can_reach(url: str) -> bool:
    """A container with a published port looks like a process on the host, but has another loopback."""
    place = urlsplit(url)
    try:
        _, connection = await asyncio.wait_for(
            asyncio.open_connection(place.hostname, place.port), REACH_SECONDS
        )
    except OSError:
        return False
    connection.close()
    return True
