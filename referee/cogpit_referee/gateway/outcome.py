"""What came of one call to the model service."""

from dataclasses import dataclass
from typing import Any

from cogpit_referee.gateway.models import Tokens

# The service is saying that the request itself is wrong.
REJECTIONS = (400, 413, 422)

_USAGE_KEYS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


@dataclass
class Outcome:
    """Filled in as a call goes on, so that it also describes one that is cut off."""

    status: int = 0
    body: bytes = b""
    # None while it is unknown what the call cost.
    tokens: Tokens | None = None
    # How the service failed, if it did.
    outage: str = ""
    retry_after: float = 0


def tokens_of(usage: Any) -> Tokens:
    """From a message's `usage`. Raises LookupError or TypeError if that is malformed."""
    counts = [usage[key] for key in _USAGE_KEYS[:2]] + [usage.get(key) or 0 for key in _USAGE_KEYS[2:]]
    if not all(type(count) is int and 0 <= count < 10**9 for count in counts):
        raise TypeError("usage")
    return Tokens(*counts)


def usage_in_event(event: Any) -> dict[str, Any]:
    """What one event of a stream adds to the message's `usage`."""
    if event["type"] == "message_start":
        return dict(event["message"]["usage"])
    if event["type"] == "message_delta":
        return {key: count for key, count in dict(event["usage"]).items() if count is not None}
    return {}
