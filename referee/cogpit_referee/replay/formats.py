"""The shapes of `results.json` and of the lines of `replay.jsonl`."""

from typing import Any, NotRequired

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

FORMAT = 1


class ModelUsage(TypedDict):
    id: str | None
    requests: int
    # Requests that were cut off before the service said what they cost.
    unmetered_requests: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    # None when the model has no price.
    cost_usd: float | None
    # In a seat's results, the name under which the service answered. A router's are joined by commas.
    served: NotRequired[str]
    # In a prompt seat's results, true if its model was held to the schema of its reply.
    reply_schema: NotRequired[bool]


class SeatCard(TypedDict):
    """Who sat in a slot, as spectators see it."""

    slot: int
    alias: str
    role: str
    name: str
    kind: str
    policy: str


class SeatResult(SeatCard):
    score: float
    decisions: int
    fallbacks: dict[str, int]
    stats: dict[str, Any]
    model: ModelUsage
    # What went wrong with the player's process or its use of the protocol.
    faults: list[str]
    # The same, each as the value of a `Fault`. It is left out if there is none.
    fault_kinds: NotRequired[list[str]]


class Origin(TypedDict):
    """Where a fork came from."""

    match: str
    turn: int
    replay_sha256: str
    seats: list[SeatCard]


class MatchFacts(TypedDict):
    """What the header and the results share."""

    format: int
    game: str
    rules_version: int
    seed: int
    settings: dict[str, Any]
    forked_from: NotRequired[Origin]


class Results(MatchFacts):
    reason: str
    turns: int
    summary: dict[str, Any]
    seats: list[SeatResult]


class Header(MatchFacts):
    seats: list[SeatCard]
    turn_name: str
    planned_turns: int
    events: list[dict[str, Any]]
    scores: list[float]
    hash: str


class Move(TypedDict):
    """One seat's action in one turn."""

    slot: int
    kind: str
    # None when the seat's turn was skipped, and what it decided before stands.
    action: dict[str, Any] | None


class Turn(TypedDict):
    turn: int
    actions: list[Move]
    events: list[dict[str, Any]]
    scores: list[float]
    hash: str


def no_usage(model: str | None = None) -> ModelUsage:
    return ModelUsage(
        id=model,
        requests=0,
        unmetered_requests=0,
        input_tokens=0,
        output_tokens=0,
        cache_read_tokens=0,
        cache_write_tokens=0,
        cost_usd=0.0,
    )
