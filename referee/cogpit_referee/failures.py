"""The ways in which a seat can fail to decide."""

from dataclasses import dataclass
from enum import StrEnum

DETAIL_CAP = 200


class Cause(StrEnum):
    TIMEOUT = "timeout"
    PARSE = "parse"
    ILLEGAL = "illegal"
    TRUNCATED = "truncated"
    REFUSAL = "refusal"
    PROVIDER = "provider"
    ERROR = "error"
    RATE_BUDGET = "rate_budget"
    SPEND_LIMIT = "spend_limit"
    DISABLED = "disabled"
    AWAY = "away"


@dataclass(frozen=True)
class Failure:
    """A failed attempt. The detail is the hint for the retry."""

    cause: Cause
    detail: str
