"""Reads and checks a prompt seat's standing orders, and plays a prompt seat inside the referee's process."""

import json
import os
import re
from pathlib import Path
from typing import Any

from google.protobuf.message import Message

from cogpit.listener import Listener
from cogpit_player.prompt_player import PromptPlayer, answer_of
from cogpit_proto.v1.seat_pb2 import Ask, Failure, ModelAccess
from cogpit_referee.game import Game
from cogpit_referee.gateway.gateway import Gateway
from cogpit_referee.mistakes import Mistake, read_input
from cogpit_referee.replies import cut

_SAVE_AS_TEXT = "save it as plain text (.txt, UTF-8)"
_DOCUMENT_SUFFIXES = (".doc", ".docx", ".odt", ".pages", ".pdf")
_FILE_NAME = re.compile(r"\S+\.(txt|text|md|markdown|prompt|rtf|docx?|odt|pages|pdf)", re.IGNORECASE)
_MARKUP = re.compile(
    r"\A\s*\{\\rtf|urn:schemas-microsoft-com:office|schemas\.(microsoft\.com/office|openxmlformats)"
)


def orders_in_file(path: Path, listener: Listener, *, rated: bool) -> str:
    try:
        orders = read_input(path, "prompt file")
    except Mistake:
        if path.suffix.lower() in _DOCUMENT_SUFFIXES and os.path.isfile(path):
            raise Mistake(f"the prompt file {path} is a Word or other document; {_SAVE_AS_TEXT}") from None
        raise
    if not orders.strip():
        raise Mistake(f"the prompt file {path} is empty")
    if _MARKUP.search(orders):
        if rated:
            raise Mistake(f"the prompt file {path} is RTF or a Word document; {_SAVE_AS_TEXT}")
        listener.warn(
            f"the prompt file {path} is RTF or a Word document, so the model is sent its markup; {_SAVE_AS_TEXT}"
        )
    return orders


def refuse_file_name(text: str, folder: Path) -> None:
    if os.path.isfile(folder / os.path.expanduser(text)) or _FILE_NAME.fullmatch(text):
        raise Mistake(f"the prompt would be just the words {text!r}; to send a file, write prompt:@{text}")


def within_cap(orders: str, game: type[Game[Any]], listener: Listener, *, rated: bool) -> str:
    orders, cap = orders.strip(), game.standing_orders_cap
    if len(orders) > cap and rated:
        raise Mistake(
            f"the prompt has {len(orders)} characters; shorten it to {cap}, the limit in {game.name}"
        )
    if len(orders) > cap:
        listener.warn(
            f"the prompt has {len(orders)} characters, so it is cut to {cap}, the limit in {game.name}"
        )
    return cut(orders, cap)


class LocalPromptPlayer(PromptPlayer):
    """A prompt player inside the referee, which hands its requests straight to the gateway, without HTTP.

    The gateway answers only with a checked message or an error, so there is nothing for the SDK to do, and loading it
    would cost each worker five seconds and a hundred megabytes.
    """

    def __init__(self, standing_orders: str, gateway: Gateway) -> None:
        super().__init__(standing_orders)
        self._gateway = gateway

    async def connect(self, access: ModelAccess) -> None:
        """Does nothing, since this player calls the gateway directly."""

    async def send(self, request: dict[str, Any], ask: Ask) -> Message:
        access = self._start.model

        async def body() -> bytes:
            return json.dumps(request | self.options_for(ask)).encode()

        response = await self._gateway.post([access.key], body)
        if response.status != 200:
            said = response.body[:300].decode(errors="replace")
            detail = f"the request was rejected ({response.status}): {said}"
            return Failure(cause=Failure.CAUSE_ERROR, detail=detail)
        return answer_in(response.body)


def answer_in(body: bytes) -> Message:
    """Returns the answer in a response body of the Messages API: its text, or a Failure such as a refusal."""
    message = json.loads(body)
    texts = (block["text"] for block in message["content"] if block["type"] == "text")
    return answer_of(message.get("stop_reason"), texts)
