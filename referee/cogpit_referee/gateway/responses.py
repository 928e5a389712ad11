"""What a seat is told of its call."""

import json
from typing import NamedTuple

from cogpit_referee.failures import Cause
from cogpit_referee.models import Delivery, Trouble, error_of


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
        return error_response(402 if failure.cause is Cause.SPEND_LIMIT else 502, failure.detail)
    return error_response(
        429 if outcome.trouble is Trouble.RATE_LIMIT else 502, failure.detail, outcome.retry_after
    )
