"""Reads a service's response to one request, and leaves it in the Messages API's form."""

import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import aiohttp

from cogpit_referee.gateway import messages
from cogpit_referee.gateway.chat.replies import ChatReply, tokens_of_chat
from cogpit_referee.gateway.complaints import Complaint, complaint_of, error_in, read_complaint
from cogpit_referee.gateway.endpoints import SHORTEST_SECRET
from cogpit_referee.gateway.models import Model
from cogpit_referee.gateway.outcome import Outcome
from cogpit_referee.gateway.prices import Tokens
from cogpit_referee.gateway.providers import Api

MAX_RESPONSE_BYTES = 16 * 1024 * 1024

# Is given a stream, piece by piece.
Relay = Callable[[bytes], Awaitable[None]]


class _Complained(Exception):
    """It carries what the call has used, or None if that is unknown."""

    def __init__(self, complaint: Complaint, tokens: Tokens | None) -> None:
        self.complaint = complaint
        self.tokens = tokens


class Exchange:
    """It raises one of `messages.MALFORMED` if the response is not what the API promises."""

    def __init__(
        self, model: Model, key: str, outcome: Outcome, relay: Relay | None, *, stream: bool
    ) -> None:
        self._key = key
        self._outcome = outcome
        self._relay = relay
        self._stream = stream
        self._is_chat = model.api is Api.CHAT
        self._reply = ChatReply(model.id)
        self._passed_on = bytearray()

    async def read(self, response: aiohttp.ClientResponse) -> None:
        self._outcome.status = response.status
        try:
            if response.status != 200:
                self._outcome.tokens = Tokens()
                complaint = read_complaint(response.status, await self._body(response), response.headers)
                raise _Complained(complaint, Tokens())
            await (self._read_stream(response) if self._stream else self._read_whole(response))
        except _Complained as complained:
            await self._note(complained.complaint, complained.tokens)

    async def _read_whole(self, response: aiohttp.ClientResponse) -> None:
        self._outcome.body = await self._body(response)
        reply = _sound(self._outcome.body)
        if self._is_chat:
            self._reply.add_whole(reply)
            await self._end_reply()
        else:
            self._outcome.tokens = messages.tokens_of_message(reply)

    async def _read_stream(self, response: aiohttp.ClientResponse) -> None:
        try:
            await (self._follow_chat(response) if self._is_chat else self._follow_messages(response))
        finally:
            self._outcome.body = bytes(self._passed_on)

    async def _follow_messages(self, response: aiohttp.ClientResponse) -> None:
        usage: dict[str, Any] = {}
        async for event in self._data(response):
            usage |= messages.usage_in_event(event)
            if event["type"] == "message_stop":
                self._outcome.tokens = messages.tokens_of(usage)
            await self._pass_on([event])
            if event["type"] == "message_stop":
                return
        raise ValueError("the stream stopped short")

    async def _follow_chat(self, response: aiohttp.ClientResponse) -> None:
        async for chunk in self._data(response):
            self._reply.add_chunk(chunk)
            await self._pass_on(self._reply.new_events())
        if not self._reply.finished:
            raise ValueError("the stream stopped short")
        await self._end_reply()

    async def _end_reply(self, stop_reason: str = "") -> None:
        """For a message that is built here."""
        self._reply.end(stop_reason)
        self._outcome.tokens = self._reply.tokens
        if self._stream:
            await self._pass_on(self._reply.new_events())
        self._outcome.body = bytes(self._passed_on) or json.dumps(self._reply.message()).encode()

    async def _note(self, complaint: Complaint, tokens: Tokens | None) -> None:
        outcome = self._outcome
        midway = bool(self._passed_on)
        outcome.tokens = None if midway and tokens == Tokens() else tokens
        if (stop_reason := complaint.stop_reason()) and (self._is_chat or not midway):
            # A model that ran out of tokens has used some, though the service does not say how many.
            self._reply.tokens = outcome.tokens if stop_reason == "refusal" else None
            outcome.status = 200
            await self._end_reply(stop_reason)
            return
        # Here a short key can be taken out too, since no reply is spoilt if it is also a word.
        said = complaint.said.replace(self._key, "[key]") if len(self._key) > len("[key]") else complaint.said
        did = "failed in the middle of a stream" if midway else f"answered {complaint.status}"
        outcome.fail(complaint.trouble(), f'{did} ("{said}")' if said else did)
        outcome.gave_reason = bool(said)
        outcome.status, outcome.retry_after = complaint.status, complaint.retry_after
        outcome.body = json.dumps(messages.error_of(complaint.status, said)).encode()

    async def _pass_on(self, events: list[messages.Event]) -> None:
        data = b"".join(map(messages.written, events))
        self._passed_on += data
        if self._relay and data:
            await self._relay(data)

    async def _body(self, response: aiohttp.ClientResponse) -> bytes:
        body = bytearray()
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > MAX_RESPONSE_BYTES:
                raise ValueError("too long")
        return self._without_key(bytes(body))

    async def _data(self, response: aiohttp.ClientResponse) -> AsyncIterator[Any]:
        """The objects of a stream. A service may send a plain error in place of one."""
        size, other_lines = 0, []
        async for raw in response.content:
            size += len(raw)
            if size > MAX_RESPONSE_BYTES:
                raise ValueError("too long")
            line = self._without_key(raw)
            if not line.startswith(b"data:"):
                other_lines.append(line)
            elif line[5:].strip() == b"[DONE]":
                return
            else:
                yield _sound(line[5:])
        if not self._passed_on:
            _sound(b"".join(other_lines))

    def _without_key(self, data: bytes) -> bytes:
        """Some services quote the key."""
        return data.replace(self._key.encode(), b"[key]") if len(self._key) >= SHORTEST_SECRET else data


def _sound(data: bytes) -> Any:
    """The JSON of a reply or of a part of a stream, unless that is an error."""
    reply = json.loads(data)
    if error := error_in(reply):
        complaint = complaint_of(error)
        raise _Complained(complaint, _used_before(complaint, reply))
    return reply


def _used_before(complaint: Complaint, reply: Any) -> Tokens | None:
    """An error that came with the status 200 is free only if it shows that the model never began."""
    with contextlib.suppress(*messages.MALFORMED):
        return tokens_of_chat(reply["usage"])
    return Tokens() if complaint.status < 500 and "choices" not in reply else None
