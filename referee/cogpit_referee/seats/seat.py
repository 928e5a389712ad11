"""The interface between the match loop and whatever plays."""

import asyncio
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import NamedTuple

from google.protobuf.message import Message

from cogpit_proto import PROTOCOL_VERSION
from cogpit_proto.v1 import seat_pb2 as wire
from cogpit_referee import DEFAULT_MODEL
from cogpit_referee.failures import DETAIL_CAP, Cause, Failure
from cogpit_referee.game import AskKind
from cogpit_referee.replies import Fields, cut, fields_of
from cogpit_referee.seats.faults import Fault

PROMPT_KIND = "prompt"
NAME_CAP = 64
SILENT_ASKS = 3
MAX_FAULTS = 8

Reply = Fields | wire.ModelText | Failure

_CLAIMS = {
    wire.Failure.CAUSE_TIMEOUT: Cause.TIMEOUT,
    wire.Failure.CAUSE_REFUSAL: Cause.REFUSAL,
    wire.Failure.CAUSE_PARSE: Cause.PARSE,
}


@dataclass(frozen=True)
class Occupant:
    """Who was put in a seat, as the organiser named them."""

    # The word that begins its SPEC, such as scripted or image.
    kind: str
    # A baseline, an image, a command, an address or a place in some code.
    value: str = ""
    name: str = ""
    standing_orders: str = ""
    model: str = ""
    # What it is told in place of the game's own rules text.
    rules: str = ""

    @property
    def model_id(self) -> str:
        return self.model or DEFAULT_MODEL

    def in_slot(self, slot: int) -> str:
        """How a message to the organiser names it."""
        return f"seat {slot} ({self.name})" if self.name else f"seat {slot}"

    def as_json(self) -> dict[str, object]:
        """What is stored of it, which leaves out anything that a subclass adds."""
        names = [field.name for field in fields(Occupant) if field.name != "rules" or self.rules]
        return {name: getattr(self, name) for name in names}


class Question(NamedTuple):
    """An ask, before it takes the form that its seat needs."""

    kind: AskKind
    view: Message
    # None when there is no clock.
    seconds: float | None
    prompt: str = ""
    hint: str = ""
    reply_schema: str = ""

    def as_ask(self, ask_id: int) -> wire.Ask:
        """The Ask, still without its view."""
        timeout_ms = max(1, round(self.seconds * 1000)) if self.seconds else 0
        return wire.Ask(
            id=ask_id,
            kind=self.kind.name,
            timeout_ms=timeout_ms,
            prompt=self.prompt,
            hint=self.hint,
            reply_schema=self.reply_schema,
        )


class Seat(ABC):
    """A seat's failures are values: nothing that its player does raises."""

    person = False
    # It answers within `ask`, so there is nothing to wait for or to time.
    instant = False
    # False for a player that is trusted to take as long as it likes.
    clocked = True
    # Someone watches over it, and says when its turn has passed. That gets no retry, and no warning.
    supervised = False

    def __init__(self, occupant: Occupant) -> None:
        self.occupant = occupant
        self.label = occupant.kind
        self.consults_model = bool(occupant.standing_orders)
        # It is sent prompt text, even with no model behind the gateway.
        self.wants_prompt = False
        self.json_lines = False
        self.takes_plans = False
        # Its program may not be up yet, which only its first ask will show.
        self.is_starting = False
        self.connected = False
        self.refusal = ""
        # By its description, the kind of each fault.
        self.faults: dict[str, Fault] = {}
        # Set once the player is ready, has refused, or will never come.
        self.settled = asyncio.Event()
        # Asks in a row that ran out with no word from the player.
        self.silences = 0

    @property
    def away(self) -> bool:
        return not self.person and (not self.connected or self.silences >= SILENT_ASKS)

    @property
    def takes_advice(self) -> bool:
        """Whether it gets the advisory asks, which are for a model, or for a player that takes plans."""
        return self.consults_model or self.takes_plans or (self.wants_prompt and not self.json_lines)

    @abstractmethod
    async def open(self, start: wire.Start, gateway_port: int | None) -> None:
        """Begins to reach the player. It fills in the URL at which that player finds the gateway."""

    @abstractmethod
    def ask(self, question: Question) -> asyncio.Future[Reply]:
        """The caller closes the ask by completing or cancelling the future."""

    @abstractmethod
    async def close(self, end: wire.End) -> None: ...

    def show(self, question: Question) -> None:  # noqa: B027 - a local seat cannot be silent
        """Sends a seat that is away its view, and waits for nothing."""

    async def wait_for_start(self, reply: asyncio.Future[Reply], seconds: float) -> None:
        """For the first ask of a seat that is starting. If that takes too long, the ask fails and the seat is away."""
        try:
            async with asyncio.timeout(seconds):
                await self._started(reply)
        except TimeoutError:
            self.note_fault(Fault.NEVER_CAME, "did not take up its first ask within connect_timeout")
            self.silences = SILENT_ASKS
            if not reply.done():
                reply.set_result(
                    Failure(Cause.AWAY, "it did not take up its first ask within connect_timeout")
                )
        self.is_starting = False

    async def _started(self, reply: asyncio.Future[Reply]) -> None:
        await asyncio.wait([reply])

    def note_fault(self, fault: Fault, description: str) -> None:
        if len(self.faults) < MAX_FAULTS:
            self.faults.setdefault(cut(description, DETAIL_CAP), fault)

    def describe_as(self, label: str) -> None:
        """Sets what spectators are told plays here, until the player gives a label of its own."""
        self.label = label

    def admit(self, ready: wire.Ready) -> None:
        """Takes the player's word on who it is, unless it cannot play here."""
        if ready.refusal and ready.protocol_version in (0, PROTOCOL_VERSION):
            self.refuse(ready.refusal)
        elif ready.protocol_version != PROTOCOL_VERSION:
            self.refuse(
                f"the player speaks protocol version {ready.protocol_version}, "
                f"and this referee speaks version {PROTOCOL_VERSION}",
                Fault.WRONG_VERSION,
            )
        elif self.occupant.standing_orders and not ready.consults_model:
            self.refuse("it was given standing orders, but its player consults no model")
        else:
            self.label = cut(ready.label, NAME_CAP) or self.label
            self.consults_model, self.json_lines = ready.consults_model, ready.json_lines
            self.wants_prompt = ready.wants_prompt or ready.json_lines
            self.takes_plans = ready.takes_plans
            self.is_starting = ready.json_lines and not self.settled.is_set()
            self.connected, self.silences, self.refusal = True, 0, ""
            self.settled.set()

    def refuse(self, why: str, fault: Fault = Fault.REFUSED) -> None:
        self.refusal = cut(why, DETAIL_CAP)
        self.note_fault(fault, f"cannot play: {why}")
        self.settled.set()


def reply_of(response: Message, kind: AskKind) -> Reply:
    """What a player's action, text or failure amounts to."""
    if isinstance(response, kind.action):
        return fields_of(response)
    if isinstance(response, wire.ModelText):
        return response
    if isinstance(response, wire.Failure):
        detail = cut(response.detail, DETAIL_CAP) or "the player reported a failure"
        return Failure(_CLAIMS.get(response.cause, Cause.ERROR), detail)
    return wrong_type(response.DESCRIPTOR.full_name, kind)


def wrong_type(found: str, kind: AskKind) -> Failure:
    return Failure(
        Cause.ERROR, f"the action must be a {kind.action.DESCRIPTOR.full_name}, not {found[:80]!r}"
    )
