"""What sits behind one stream, and the built-in players that need no model."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any

from google.protobuf import any_pb2, descriptor_pool, message_factory
from google.protobuf.message import Message

from cogpit_baselines.registry import UnknownBaseline, baselines_of, find_baseline, takes_plans, taking_kind
from cogpit_proto import MAX_REPLY_BYTES, PROTOCOL_VERSION
from cogpit_proto.strings import sendable
from cogpit_proto.v1.seat_pb2 import Ask, Failure, ModelText, Ready, Start

# An action, a ModelText or a Failure: at once, or from a coroutine that may be cancelled.
Response = Message | Coroutine[Any, Any, Message]


class Player(ABC):
    """One seat in one match."""

    # A player that could not say in its Ready that it takes plans sets this, and its next answer says so.
    has_asked_for_plans = False

    @abstractmethod
    async def join(self, start: Start) -> Ready: ...

    @abstractmethod
    def answer(self, ask: Ask, view: Message) -> Response: ...

    async def leave(self) -> None:  # noqa: B027 - most players hold nothing to release
        """Called once, however the match ends."""


def ready(
    label: str,
    *,
    consults_model: bool = False,
    wants_prompt: bool = False,
    json_lines: bool = False,
    takes_plans: bool = False,
) -> Ready:
    return Ready(
        protocol_version=PROTOCOL_VERSION,
        label=sendable(label),
        consults_model=consults_model,
        wants_prompt=wants_prompt,
        json_lines=json_lines,
        takes_plans=takes_plans,
    )


def refuse(why: str) -> Ready:
    return Ready(protocol_version=PROTOCOL_VERSION, refusal=why)


def failure(error: BaseException) -> Failure:
    return Failure(cause=Failure.CAUSE_ERROR, detail=sendable(f"{type(error).__name__}: {error}"[:1000]))


def unpacked(packed: any_pb2.Any) -> Message:
    return _message_class(packed.type_url).FromString(packed.value)


@cache
def _message_class(type_url: str) -> type[Message]:
    descriptor = descriptor_pool.Default().FindMessageTypeByName(type_url.rpartition("/")[2])
    return message_factory.GetMessageClass(descriptor)


def model_text(text: str, *, truncated: bool = False) -> ModelText:
    # One character past the limit is enough for the referee to refuse it.
    return ModelText(text=sendable(text[: MAX_REPLY_BYTES + 1]), truncated=truncated)


def import_messages_of(game: str) -> None:
    """So that its views can be decoded. A game's baselines import them."""
    with contextlib.suppress(UnknownBaseline):
        baselines_of(game)


class ScriptedPlayer(Player):
    """Plays the baseline of that name, or the game's default."""

    def __init__(self, name: str = "") -> None:
        self._name = name

    async def join(self, start: Start) -> Ready:
        try:
            label, baseline = find_baseline(start.game, self._name)
        except UnknownBaseline as error:
            return refuse(str(error))
        if refusal := baselines_of(start.game).refusal(label, unpacked(start.settings)):
            return refuse(refusal)
        self._baseline: Callable[[Any, str], Message] = taking_kind(baseline)
        return ready(label, takes_plans=takes_plans(baseline))

    def answer(self, ask: Ask, view: Message) -> Response:
        return self._baseline(view, ask.kind)


class RefusingPlayer(Player):
    """Stays up to tell the referee why it cannot play, so that the whole match is refused."""

    def __init__(self, why: str) -> None:
        self._why = why

    async def join(self, start: Start) -> Ready:
        return refuse(self._why)

    def answer(self, ask: Ask, view: Message) -> Response:
        return Failure(cause=Failure.CAUSE_ERROR, detail=self._why)
