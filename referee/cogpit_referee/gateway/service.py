"""Calls to the real model service, and what came of them."""

import json
import math
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Self

import aiohttp

from cogpit_referee.gateway.credentials import Credentials
from cogpit_referee.gateway.models import Tokens
from cogpit_referee.gateway.outcome import REJECTIONS, Outcome, tokens_of, usage_in_event

MAX_RESPONSE_BYTES = 16 * 1024 * 1024


class Service:
    """The connections to it, and the real key."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials

    async def __aenter__(self) -> Self:
        key = self._credentials.key
        self._session = aiohttp.ClientSession(
            headers={"x-api-key": key, "anthropic-version": "2023-06-01"},
            connector=aiohttp.TCPConnector(limit=0),  # how many calls are in flight is the caller's to decide
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=5),
            cookie_jar=aiohttp.DummyCookieJar(),
            read_bufsize=1024 * 1024,
            trust_env=True,
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def call(
        self,
        request: Mapping[str, object],
        outcome: Outcome,
        relay: Callable[[bytes], Awaitable[None]] | None = None,
    ) -> None:
        """Sends a request. A streamed reply is passed to `relay` line by line."""
        url = f"{self._credentials.base_url}/v1/messages"
        try:
            async with self._session.post(url, json=request, allow_redirects=False) as response:
                outcome.status = response.status
                if response.status != 200:
                    outcome.tokens = Tokens()
                    if response.status not in REJECTIONS:
                        outcome.outage = f"answered {response.status}"
                        outcome.retry_after = _seconds(response.headers.get("retry-after", ""))
                    outcome.body = await self._read(response)
                elif request.get("stream"):
                    await self._follow(response, outcome, relay)
                else:
                    outcome.body = await self._read(response)
                    outcome.tokens = _tokens_of_message(json.loads(outcome.body))
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            outcome.tokens, outcome.outage = Tokens(), "could not be reached"
        except (aiohttp.ClientError, aiohttp.http_exceptions.HttpProcessingError):
            outcome.outage = "broke the connection"
        except (ValueError, LookupError, TypeError, RecursionError):
            outcome.outage = outcome.outage or "sent something that is not a message"

    async def _read(self, response: aiohttp.ClientResponse) -> bytes:
        body = bytearray()
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > MAX_RESPONSE_BYTES:
                raise ValueError("too long")
        return self._without_key(bytes(body))

    async def _follow(
        self,
        response: aiohttp.ClientResponse,
        outcome: Outcome,
        relay: Callable[[bytes], Awaitable[None]] | None,
    ) -> None:
        usage: dict[str, Any] = {}
        seen = bytearray()
        try:
            async for raw in response.content:
                line = self._without_key(raw)
                seen += line
                if len(seen) > MAX_RESPONSE_BYTES:
                    raise ValueError("too long")
                event: Any = json.loads(line[5:]) if line.startswith(b"data:") else {"type": ""}
                usage |= usage_in_event(event)
                if event["type"] == "message_stop":
                    outcome.tokens = tokens_of(usage)
                elif event["type"] == "error":
                    outcome.outage = "failed in the middle of a stream"
                if relay:
                    await relay(line)
                if outcome.tokens is not None and not line.strip():
                    return
        finally:
            outcome.body = bytes(seen)
        if outcome.tokens is None:
            raise ValueError("the stream stopped short")

    def _without_key(self, data: bytes) -> bytes:
        """Some services quote the key. A short one is a local model's placeholder, and may be a word."""
        key = self._credentials.key.encode()
        return data.replace(key, b"[key]") if len(key) >= 12 else data


def _tokens_of_message(message: Any) -> Tokens:
    blocks = message["content"]
    if not isinstance(blocks, list) or any(
        b["type"] == "text" and not isinstance(b["text"], str) for b in blocks
    ):
        raise TypeError("content")
    return tokens_of(message["usage"])


def _seconds(header: str) -> float:
    try:
        seconds = float(header)
    except ValueError:
        return 0
    return seconds if 0 <= seconds < math.inf else 0
