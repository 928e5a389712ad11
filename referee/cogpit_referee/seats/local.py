"""A seat whose player runs inside the referee's process."""

import asyncio
from collections.abc import Coroutine
from functools import cache
from typing import Any, Protocol

from google.protobuf.message import Message

from cogpit_proto.v1 import seat_pb2 as wire
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.game import AskKind
from cogpit_referee.seats.seat import Occupant, Question, Reply, Seat, reply_of


class LocalPlayer(Protocol):
    """The same player that a gRPC server would put behind a stream."""

    async def join(self, start: wire.Start) -> wire.Ready: ...
    def answer(self, ask: wire.Ask, view: Message) -> Message | Coroutine[Any, Any, Message]: ...
    async def leave(self) -> None: ...


class LocalSeat(Seat):
    def __init__(
        self, occupant: Occupant, player: LocalPlayer, *, instant: bool = False, clocked: bool = True
    ) -> None:
        super().__init__(occupant)
        self.instant = instant
        self.clocked = clocked
        self._player = player
        self._loop = asyncio.get_running_loop()
        self._asks = 0

    async def open(self, start: wire.Start, gateway_port: int | None) -> None:
        if gateway_port:
            start.model.url = f"http://127.0.0.1:{gateway_port}"
        self.admit(await self._player.join(start))

    def answer_now(self, kind: AskKind, view: Message) -> Reply:
        """Only for a seat that is instant."""
        try:
            response = self._player.answer(_bare_ask(kind.name), view)
        except Exception as error:
            return _crash(error)
        assert isinstance(response, Message)
        return reply_of(response, kind)

    def ask(self, question: Question) -> asyncio.Future[Reply]:
        self._asks += 1
        self.silences = 0
        reply: asyncio.Future[Reply] = self._loop.create_future()
        try:
            response = self._player.answer(
                question.as_ask(self._asks) if question.prompt else _bare_ask(question.kind.name),
                question.view,
            )
        except Exception as error:
            reply.set_result(_crash(error))
            return reply
        if isinstance(response, Message):
            reply.set_result(reply_of(response, question.kind))
            return reply

        def deliver(task: asyncio.Task[Message]) -> None:
            if not task.cancelled() and not reply.done():
                error = task.exception()
                reply.set_result(_crash(error) if error else reply_of(task.result(), question.kind))

        thinking = asyncio.create_task(response)
        thinking.add_done_callback(deliver)
        reply.add_done_callback(lambda _: thinking.cancel())
        return reply

    async def close(self, end: wire.End) -> None:
        await self._player.leave()


@cache
def _bare_ask(kind: str) -> wire.Ask:
    """A player needs no more than this and the view, unless its model is to decide."""
    return wire.Ask(kind=kind)


def _crash(error: BaseException) -> Failure:
    return Failure(Cause.ERROR, f"{type(error).__name__}: {error}")
