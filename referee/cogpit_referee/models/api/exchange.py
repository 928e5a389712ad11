"""Reads a service's response to one request, and leaves it in the Messages API's form."""

import contextlib
import json
from collections.abc import AsyncIterator
from typing import Any

import aiohttp

from cogpit_referee.models.api import messages
from cogpit_referee.models.api.chat_replies import ChatReply, tokens_of_chat
from cogpit_referee.models.api.errors import ServiceError, error_in, error_with_status, read_error
from cogpit_referee.models.api.ollama import as_completion
from cogpit_referee.models.api.outcome import Outcome, Trouble
from cogpit_referee.models.endpoints import SHORTEST_SECRET
from cogpit_referee.models.model import Model
from cogpit_referee.models.prices import Tokens
from cogpit_referee.models.providers import Api

MAX_RESPONSE_BYTES = 16 * 1024 * 1024
NAME_CAP = 200


class _Refused(Exception):
    """It carries what the call has used, or None if that is unknown."""

    def __init__(self, error: ServiceError, tokens: Tokens | None) -> None:
        self.error = error
        self.tokens = tokens


class Exchange:
    """It raises one of `messages.MALFORMED` if the response is not what the API promises."""

    def __init__(self, model: Model, key: str, outcome: Outcome, *, stream: bool) -> None:
        # A header of the model's row may be a key too.
        self._secrets = [key, *(value for value in model.headers.values() if len(value) >= SHORTEST_SECRET)]
        self._key = key
        self._outcome = outcome
        self._stream = stream
        self._is_chat = model.api is Api.CHAT
        self._reply = ChatReply(model.id)
        self._events = bytearray()

    async def read(self, response: aiohttp.ClientResponse) -> None:
        self._outcome.status = response.status
        try:
            if response.status != 200:
                self._outcome.tokens = Tokens()
                error = read_error(response.status, await self._body(response), response.headers)
                raise _Refused(error, Tokens())
            await (self._read_stream(response) if self._stream else self._read_whole(response))
        except _Refused as refused:
            self._note(refused.error, refused.tokens)

    async def _read_whole(self, response: aiohttp.ClientResponse) -> None:
        self._outcome.body = await self._body(response)
        reply = _parsed(self._outcome.body)
        self._note_name(reply)
        if self._is_chat:
            self._reply.add_whole(as_completion(reply) if self._outcome.context_was_set else reply)
            self._outcome.working_seconds = _working_seconds(reply)
            self._end_reply()
        else:
            self._outcome.tokens = messages.tokens_of_message(reply)

    async def _read_stream(self, response: aiohttp.ClientResponse) -> None:
        try:
            await (self._follow_chat(response) if self._is_chat else self._follow_messages(response))
        finally:
            self._outcome.body = bytes(self._events)

    async def _follow_messages(self, response: aiohttp.ClientResponse) -> None:
        usage: dict[str, Any] = {}
        async for event in self._data(response):
            usage |= messages.usage_in_event(event)
            self._note_name(event.get("message") or {})
            if event["type"] == "message_stop":
                self._outcome.tokens = messages.tokens_of(usage)
            self._add_events([event])
            if event["type"] == "message_stop":
                return
        raise ValueError("the stream stopped short")

    async def _follow_chat(self, response: aiohttp.ClientResponse) -> None:
        async for chunk in self._data(response):
            self._note_name(chunk)
            self._reply.add_chunk(chunk)
            self._add_events(self._reply.new_events())
        if not self._reply.finished:
            raise ValueError("the stream stopped short")
        self._end_reply()

    def _end_reply(self, stop_reason: str = "") -> None:
        """For a message that is built here."""
        if self._reply.is_empty and not stop_reason:
            self._outcome.tokens = self._reply.tokens or Tokens()
            self._outcome.fail(Trouble.OUTAGE, "sent an empty reply")
            return
        self._reply.end(stop_reason)
        self._outcome.tokens = self._reply.tokens
        self._outcome.is_only_reasoning = self._reply.is_only_reasoning
        if self._stream:
            self._add_events(self._reply.new_events())
        self._outcome.body = bytes(self._events) or json.dumps(self._reply.message()).encode()

    def _note(self, error: ServiceError, tokens: Tokens | None) -> None:
        outcome = self._outcome
        midway = bool(self._events)
        outcome.tokens = None if midway and tokens == Tokens() else tokens
        if (stop_reason := error.stop_reason()) and (self._is_chat or not midway):
            # A model that ran out of tokens has used some, though the service does not say how many.
            self._reply.tokens = outcome.tokens if stop_reason == "refusal" else None
            outcome.status = 200
            self._end_reply(stop_reason)
            return
        # Here a short key can be taken out too, since no reply is spoilt if it is also a word.
        said = error.said
        for secret in self._secrets:
            said = said.replace(secret, "[key]") if len(secret) > len("[key]") else said
        did = "failed in the middle of a stream" if midway else f"answered {error.status}"
        did += f" for the quota {error.quotas}" if error.quotas else ""
        outcome.fail(error.trouble(), f'{did} ("{said}")' if said else did)
        if outcome.trouble is Trouble.LONG_WAIT:
            outcome.report += f", and asks for a wait of {error.retry_after / 60:.0f} minutes"
        outcome.gave_reason = bool(said)
        outcome.status = error.status
        outcome.retry_after = error.retry_after if error.trouble().passes else 0
        outcome.body = json.dumps(messages.error_of(error.status, said)).encode()

    def _note_name(self, reply: Any) -> None:
        if isinstance(name := reply.get("model"), str) and name:
            self._outcome.served = name[:NAME_CAP].encode(errors="replace").decode()

    def _add_events(self, events: list[messages.Event]) -> None:
        self._events += b"".join(map(messages.written, events))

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
                yield _parsed(line[5:])
        if not self._events:
            _parsed(b"".join(other_lines))

    def _without_key(self, data: bytes) -> bytes:
        """Some services quote the key."""
        return data.replace(self._key.encode(), b"[key]") if len(self._key) >= SHORTEST_SECRET else data


def _parsed(data: bytes) -> Any:
    """The JSON of a reply or of a part of a stream, unless that is an error."""
    reply = json.loads(data)
    if fields := error_in(reply):
        error = error_with_status(fields)
        raise _Refused(error, _used_before(error, reply))
    return reply


def _used_before(error: ServiceError, reply: Any) -> Tokens | None:
    """An error that came with the status 200 is free only if it shows that the model never began."""
    with contextlib.suppress(*messages.MALFORMED):
        return tokens_of_chat(reply["usage"])
    return Tokens() if error.status < 500 and "choices" not in reply else None


def _working_seconds(reply: Any) -> float:
    """Returns the time that Ollama or llama.cpp reports having spent on a reply, or 0 for any other server."""
    with contextlib.suppress(KeyError, TypeError, ValueError, OverflowError):
        if "timings" in reply:
            return float(reply["timings"]["prompt_ms"] + reply["timings"]["predicted_ms"]) / 1e3
        return float(sum(reply.get(f"{part}_duration", 0) for part in ("load", "prompt_eval", "eval"))) / 1e9
    return 0
