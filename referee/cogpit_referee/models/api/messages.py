"""The Messages API's replies: whole, as a stream of events, and as errors."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from cogpit_referee.models.prices import Tokens

Event = dict[str, Any]

_USAGE_KEYS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    422: "invalid_request_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
# What reading a reply raises, if it is not what its API promises.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def checked(tokens: Tokens) -> Tokens:
    if not all(type(count) is int and 0 <= count < 10**9 for count in tokens):
        raise TypeError("usage")
    return tokens


def tokens_of(usage: Any) -> Tokens:
    """From a message's `usage`."""
    counts = [usage[key] for key in _USAGE_KEYS[:2]] + [usage.get(key) or 0 for key in _USAGE_KEYS[2:]]
    return checked(Tokens(*counts))


def usage_of_tokens(tokens: Tokens) -> dict[str, int]:
    return dict(zip(_USAGE_KEYS, tokens, strict=True))


def tokens_of_message(message: Any) -> Tokens:
    blocks = message["content"]
    if not isinstance(blocks, list) or any(
        block["type"] == "text" and not isinstance(block["text"], str) for block in blocks
    ):
        raise TypeError("content")
    return tokens_of(message["usage"])


def usage_in_event(event: Any) -> dict[str, Any]:
    """What one event of a stream adds to the message's `usage`."""
    if event["type"] == "message_start":
        return dict(event["message"]["usage"])
    if event["type"] == "message_delta":
        return {key: count for key, count in dict(event["usage"]).items() if count is not None}
    return {}


def tokens_in(body: bytes, *, stream: bool) -> Tokens | None:
    """What a stored message or stream says that it used, or None if that cannot be read."""
    with contextlib.suppress(*MALFORMED):
        if not stream:
            return tokens_of(json.loads(body)["usage"])
        return tokens_of(
            {key: count for event in events_in(body) for key, count in usage_in_event(event).items()}
        )
    return None


def written(event: Mapping[str, Any]) -> bytes:
    """As a stream carries it."""
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


def events_in(stream: bytes) -> Iterator[Event]:
    return (json.loads(line[5:]) for line in stream.split(b"\n") if line.startswith(b"data:"))


def error_of(status: int, message: str) -> Event:
    return {"type": "error", "error": {"type": _ERROR_TYPES.get(status, "api_error"), "message": message}}


def thought_in(body: bytes) -> str:
    """The text of the thinking blocks of a message or a stream, as far as it can be read."""
    if b'"thinking' not in body:
        return ""
    pieces = []
    with contextlib.suppress(*MALFORMED):
        if body.lstrip().startswith(b"{"):
            return "\n".join(
                block["thinking"] for block in json.loads(body)["content"] if "thinking" in block
            )
        for event in events_in(body):
            pieces.append(str(event.get("delta", {}).get("thinking", "")))
    return "".join(pieces)


def blocks_in(body: bytes) -> list[dict[str, Any]]:
    """Returns the content blocks of a message or a stream. It raises one of MALFORMED if the body is neither."""
    if body.lstrip().startswith(b"{"):
        return list(json.loads(body)["content"])
    blocks: dict[int, dict[str, Any]] = {}
    for event in events_in(body):
        if event["type"] == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        for key, piece in event["delta"].items() if event["type"] == "content_block_delta" else ():
            if key != "type" and isinstance(piece, str):
                blocks[event["index"]][key] = blocks[event["index"]].get(key, "") + piece
    return list(blocks.values())
