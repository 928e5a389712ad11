"""What a seat is told of its call."""

import json
from typing import NamedTuple

from cogpit_referee.models import Delivery, Trouble, error_of

# Providers differ in these. Any other failure keeps its status, or is a 502.
_STATUSES: dict[Trouble | None, int] = {
    Trouble.RATE_LIMIT: 429,
    Trouble.NO_CREDIT: 402,
    Trouble.BAD_KEY: 401,
    Trouble.UNKNOWN_MODEL: 404,
}


class Response(NamedTuple):
    status: int
    body: bytes
    is_stream: bool = False
    retry_after: float = 0


def error_response(status: int, message: str, retry_after: float = 0) -> Response:
    return Response(status, json.dumps(error_of(status, message)).encode(), retry_after=retry_after)


def response_to(delivery: Delivery, *, stream: bool) -> Response:
    """A stream is passed on only when it is whole, since half of one could not be taken back."""
    outcome, failure = delivery.outcome, delivery.failure
    if failure is None:
        assert outcome
        return Response(outcome.status, outcome.body, stream and outcome.status == 200)
    if delivery.blamed:
        return error_response(400, failure.detail)
    if outcome is None:
        return error_response(402, failure.detail)
    status = _STATUSES.get(outcome.trouble) or (outcome.status if outcome.status >= 400 else 502)
    return error_response(status, failure.detail, outcome.retry_after)
