"""Works out the facts that matches stored by earlier releases lack: their kinds of fault, and their model usage."""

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
    """Yields a seat's attempts from its journal. Usage that is missing is added up from the stored model replies."""
    seats = replay.results["seats"] if replay.results else []
    total = seats[slot]["model"] if slot < len(seats) else no_usage()
    model = None
    for attempt in attempts(replay.path.parent, slot):
        if "calls" in attempt and "usage" not in attempt and total["id"]:
            model = model or ModelTable()[total["id"]]
            tokens = [_tokens_of(call) for call in attempt["calls"] if "request" in call]
            attempt["usage"] = usage_of(model, tokens)
            if not _has_the_same_prices(model, total):
                attempt["usage"]["cost_usd"] = None
        yield attempt


def _tokens_of(call: Mapping[str, Any]) -> Tokens | None:
    request, response = call["request"], str(call.get("response"))
    is_stream = isinstance(request, dict) and bool(request.get("stream"))
    return tokens_in(response.encode(errors="replace"), stream=is_stream)


def _has_the_same_prices(model: Model, total: ModelUsage) -> bool:
    """Returns whether the model's current prices give the cost that was recorded for the seat's whole match."""
    cached = total["cache_read_tokens"], total["cache_write_tokens"]
    today = model.cost(Tokens(total["input_tokens"], total["output_tokens"], *cached))
    recorded = total["cost_usd"]
    return today is not None and recorded is not None and math.isclose(today, recorded, abs_tol=1e-9)
