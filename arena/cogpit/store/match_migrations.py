"""Works out what the files of an earlier release's matches do not state."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from cogpit.players.journal import Attempt, attempts
from cogpit_referee.gateway.accounts import usage_of
from cogpit_referee.models import Model, ModelTable, Tokens, tokens_in
from cogpit_referee.replay.formats import ModelUsage, Results, no_usage
from cogpit_referee.replay.reading import Replay
from cogpit_referee.seats.faults import Fault

# How earlier releases began the description of each fault that a league counts.
_FAULT_OPENINGS = {
    "exited": Fault.EXITED,
    "was killed": Fault.EXITED,
    "ran out of memory": Fault.OUT_OF_MEMORY,
}


def with_fault_kinds(results: Results) -> Results:
    for seat in results["seats"]:
        if seat["faults"] and "fault_kinds" not in seat:
            seat["fault_kinds"] = [
                kind
                for fault in seat["faults"]
                for words, kind in _FAULT_OPENINGS.items()
                if fault.startswith(words)
            ]
    return results


def attempts_in(replay: Replay, slot: int) -> Iterator[Attempt]:
    """A seat's attempts. Where its journal has the service's replies and no usage, that is added up from them."""
    seats = replay.results["seats"] if replay.results else []
    whole = seats[slot]["model"] if slot < len(seats) else no_usage()
    model = None
    for attempt in attempts(replay.path.parent, slot):
        if "calls" in attempt and "usage" not in attempt and whole["id"]:
            model = model or ModelTable()[whole["id"]]
            tokens = [_tokens_of(call) for call in attempt["calls"] if "request" in call]
            attempt["usage"] = usage_of(model, tokens)
            if not _has_the_same_prices(model, whole):
                attempt["usage"]["cost_usd"] = None
        yield attempt


def _tokens_of(call: Mapping[str, Any]) -> Tokens | None:
    request, response = call["request"], str(call.get("response"))
    is_stream = isinstance(request, dict) and bool(request.get("stream"))
    return tokens_in(response.encode(errors="replace"), stream=is_stream)


def _has_the_same_prices(model: Model, whole: ModelUsage) -> bool:
    """Whether today's prices give the seat's recorded total."""
    today = model.cost(
        Tokens(
            whole["input_tokens"],
            whole["output_tokens"],
            whole["cache_read_tokens"],
            whole["cache_write_tokens"],
        )
    )
    recorded = whole["cost_usd"]
    return today is not None and recorded is not None and math.isclose(today, recorded, abs_tol=1e-9)
