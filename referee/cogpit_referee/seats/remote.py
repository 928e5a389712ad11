"""A seat whose player is a gRPC server."""

import asyncio
import contextlib

import grpc
from google.protobuf.message import DecodeError

from cogpit_proto.v1 import seat_pb2 as wire
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.game import AskKind
from cogpit_referee.seats.dialling import Call, dial, open_stream, own_address_towards
from cogpit_referee.seats.faults import Fault
from cogpit_referee.seats.seat import Occupant, Question, Reply, Seat, reply_of, wrong_type

REDIAL_SECONDS = 0.1
# A message that nobody asked for pauses the reading of that stream, so a flood starves no one else.
STRAY_PAUSE_SECONDS = 0.02
# So many of them between two asks are a flood.
FLOOD = 10
FAREWELL_SECONDS = 1.0

_STREAM_ERRORS = (grpc.RpcError, asyncio.InvalidStateError, OSError)


class RemoteSeat(Seat):
    """Keeps one stream to the player, and dials again whenever it breaks."""

    def __init__(self, occupant: Occupant, address: str, *, dismiss: bool = False) -> None:
        super().__init__(occupant)
        self.address = address
        self._dismiss = dismiss
        self._loop = asyncio.get_running_loop()
        self._last_id = 0
        self._strays = 0
        self._open: dict[int, tuple[AskKind, asyncio.Future[Reply]]] = {}
        self._unanswered: set[int] = set()
        # Only the newest unsent message of each kind is kept, so a frozen player costs no memory.
        self._outbox: dict[str, wire.RefereeMessage] = {}
        self._posted = asyncio.Event()
        self._closing = False
        self._keeper: asyncio.Task[None] | None = None

    async def open(self, start: wire.Start, gateway_port: int | None) -> None:
        self._keeper = asyncio.create_task(self._keep_connected(start, gateway_port))

    def ask(self, question: Question) -> asyncio.Future[Reply]:
        self.show(question)
        reply: asyncio.Future[Reply] = self._loop.create_future()
        self._open = {ask_id: entry for ask_id, entry in self._open.items() if not entry[1].done()}
        self._open[self._last_id] = question.kind, reply
        return reply

    def show(self, question: Question) -> None:
        if not self.connected:
            return
        self._last_id += 1
        self._strays = 0
        message = wire.RefereeMessage(ask=question.as_ask(self._last_id))
        message.ask.view.Pack(question.view)
        self._outbox[question.kind.name] = message
        self._posted.set()

    async def close(self, end: wire.End) -> None:
        if self._keeper is None:
            return
        self._closing = True
        if self.connected:
            self._outbox = {"": wire.RefereeMessage(end=end)}
            self._outbox[""].end.exit = self._dismiss
            self._posted.set()
            await asyncio.wait([self._keeper], timeout=FAREWELL_SECONDS)
        await self.hang_up()

    async def hang_up(self) -> None:
        if self._keeper:
            self._keeper.cancel()
            await asyncio.wait([self._keeper])

    async def gateway_url(self, port: int) -> str:
        return f"http://{await own_address_towards(self.address)}:{port}"

    async def _keep_connected(self, start: wire.Start, gateway_port: int | None) -> None:
        while True:
            async with await dial(self.address) as channel:
                try:
                    if gateway_port:
                        start.model.url = await self.gateway_url(gateway_port)
                    await self._converse(open_stream(channel), start)
                except _STREAM_ERRORS as error:
                    self._judge(error)
                finally:
                    self.connected = False
                    self._outbox.clear()
                    self._fail_open_asks(Failure(Cause.AWAY, "the connection was lost"))
            if self._closing:
                return
            await asyncio.sleep(1 if self.refusal else REDIAL_SECONDS)

    async def _converse(self, call: Call, start: wire.Start) -> None:
        # If the write fails, the read says why.
        with contextlib.suppress(*_STREAM_ERRORS):
            await call.write(wire.RefereeMessage(start=start))
        first = await call.read()
        if not isinstance(first, wire.PlayerMessage) or not first.HasField("ready"):
            self.note_fault(Fault.NOT_READY, "did not answer Start with Ready")
            self.settled.set()
            return
        self.admit(first.ready)
        if not self.connected:
            return
        self._unanswered.clear()
        writer = asyncio.create_task(self._write(call))
        try:
            # The only reader: a read that is cancelled ends the stream.
            while (message := await call.read()) is not grpc.aio.EOF:
                if not self._is_late_notice(message):
                    self.silences = 0
                if not self._receive(message):
                    self._strays += 1
                    if self._strays == FLOOD:
                        self.note_fault(Fault.STRAY_MESSAGE, "floods the stream")
                    await asyncio.sleep(STRAY_PAUSE_SECONDS)
        finally:
            writer.cancel()

    async def _write(self, call: Call) -> None:
        with contextlib.suppress(*_STREAM_ERRORS):
            while True:
                await self._posted.wait()
                self._posted.clear()
                while self._outbox:
                    message = self._outbox.pop(next(iter(self._outbox)))
                    if message.HasField("end"):
                        await call.write(message)
                        await call.done_writing()
                        return
                    self._unanswered.add(message.ask.id)
                    await call.write(message)

    def _is_late_notice(self, message: object) -> bool:
        """A server reports the timeout of each ask that is replaced, even while its player's code is stuck."""
        if (
            not isinstance(message, wire.PlayerMessage)
            or message.answer.failure.cause != wire.Failure.CAUSE_TIMEOUT
        ):
            return False
        entry = self._open.get(message.answer.id)
        return entry is None or entry[1].done()

    def _receive(self, message: object) -> bool:
        """Hands an answer to the ask that it names. False if no ask called for the message."""
        if not isinstance(message, wire.PlayerMessage) or not message.HasField("answer"):
            self._breach(Fault.STRAY_MESSAGE, "sent a message that is not an Answer")
            return False
        answer = message.answer
        if answer.id not in self._unanswered:
            if 0 < answer.id <= self._last_id:
                self.note_fault(Fault.STRAY_MESSAGE, "answered an ask more than once")
            else:
                self._breach(Fault.WRONG_ID, "answered with an id that no ask had")
            return False
        self._unanswered.remove(answer.id)
        self.takes_plans |= answer.takes_plans
        if (entry := self._open.pop(answer.id, None)) and not entry[1].done():
            entry[1].set_result(self._read(answer, entry[0]))
        return True

    def _read(self, answer: wire.Answer, kind: AskKind) -> Reply:
        body = answer.WhichOneof("body")
        if body is None:
            failure = Failure(Cause.ERROR, "the answer held no action, text or failure")
        elif body != "action":
            return reply_of(getattr(answer, body), kind)
        elif answer.action.TypeName() != kind.action.DESCRIPTOR.full_name:
            failure = wrong_type(answer.action.TypeName(), kind)
        else:
            try:
                return reply_of(kind.action.FromString(answer.action.value), kind)
            except DecodeError:
                failure = Failure(Cause.ERROR, "the action could not be decoded")
        self.note_fault(Fault.WRONG_ACTION, failure.detail)
        return failure

    def _judge(self, error: BaseException) -> None:
        code = error.code() if isinstance(error, grpc.aio.AioRpcError) else None
        if code is grpc.StatusCode.UNIMPLEMENTED:
            self.refuse(
                "it does not serve cogpit.v1.Player, so it may be of another protocol version",
                Fault.WRONG_VERSION,
            )
        elif code is grpc.StatusCode.RESOURCE_EXHAUSTED:
            self._breach(Fault.LONG_MESSAGE, "sent a message over 1 MiB")

    def _breach(self, fault: Fault, description: str) -> None:
        self.note_fault(fault, description)
        self._fail_open_asks(Failure(Cause.ERROR, f"the player {description}"))

    def _fail_open_asks(self, failure: Failure) -> None:
        for _, reply in self._open.values():
            if not reply.done():
                reply.set_result(failure)
        self._open.clear()
