"""Finds, in a match's `private/`, the attempts behind each decision of its replay."""

import json
import math
from collections import defaultdict, deque
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from cogpit.matches import journal
from cogpit.matches.journal import Attempt
from cogpit_referee.failures import Cause
from cogpit_referee.formats import ModelUsage, Move, no_usage
from cogpit_referee.gateway.accounts import usage_of
from cogpit_referee.gateway.messages import MALFORMED, events_in, tokens_of, usage_in_event
from cogpit_referee.gateway.prices import Tokens
from cogpit_referee.gateway.table import ModelTable
from cogpit_referee.replays import Replay

USAGE_COLUMNS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd")
ATTEMPT_COLUMNS = ("attempts", "seconds", *USAGE_COLUMNS, "prompt", "reply")


class AttemptFinder:
    """Ask it of each decision in turn."""

    def __init__(self, replay: Replay) -> None:
        self._seats = replay.results["seats"] if replay.results else []
        # By slot and kind, the attempts at each decision.
        self._waiting: dict[tuple[int, str], deque[list[Attempt]]] = defaultdict(deque)
        for slot in range(len(replay.header["seats"])):
            for attempt in journal.attempts(replay.path.parent, slot):
                waiting = self._waiting[slot, attempt["kind"]]
                if waiting and "hint" in attempt:
                    waiting[-1].append(attempt)
                else:
                    waiting.append([attempt])

    @cached_property
    def _models(self) -> ModelTable:
        return ModelTable()

    def attempts(self, turn: int, move: Move, cause: str | None) -> list[tuple[Attempt, Any]]:
        """Those behind this decision, each with its model's usage, or None where that is unknown."""
        waiting = self._waiting[move["slot"], move["kind"]]
        # On a live clock, advice lands some turns after it was asked for, and the seat sits out meanwhile.
        sat_out = move["action"] is None and cause == Cause.TIMEOUT
        if sat_out or not waiting or waiting[0][0]["turn"] > turn:
            return []
        return [(each, each.get("usage") or self._usage(move["slot"], each)) for each in waiting.popleft()]

    def cells(self, turn: int, move: Move, cause: str | None) -> dict[str, Any]:
        """The columns that come from `private/`, or none if it says nothing of this decision."""
        if not (found := self.attempts(turn, move, cause)):
            return {}
        attempts, usages = zip(*found, strict=True)
        return {
            "attempts": len(attempts),
            "seconds": round(sum(attempt["seconds"] for attempt in attempts), 4),
            **{column: _total([usage and usage[column] for usage in usages]) for column in USAGE_COLUMNS},
            "prompt": attempts[0].get("prompt"),
            "reply": attempts[-1].get("reply"),
        }

    def _usage(self, slot: int, attempt: Attempt) -> ModelUsage | None:
        """Of an attempt that does not state it: one with no model, or one stored with just the service's replies."""
        whole = self._seats[slot]["model"] if slot < len(self._seats) else None
        if "calls" not in attempt:
            # A long journal leaves out the calls, so such an attempt of a model's seat is unknown.
            return None if whole and whole["requests"] else no_usage()
        if not (whole and whole["id"]):
            return None
        model = self._models[whole["id"]]
        usage = usage_of(model, [_tokens_of_call(call) for call in attempt["calls"] if "request" in call])
        # Today's prices are used only if they give the seat's recorded total.
        if not (whole and _same_dollars(model.cost(_tokens_of_seat(whole)), whole["cost_usd"])):
            usage["cost_usd"] = None
        return usage


def _total(values: Sequence[Any]) -> Any:
    return None if None in values else round(sum(values), 10)


def _same_dollars(one: float | None, other: float | None) -> bool:
    return one is not None and other is not None and math.isclose(one, other, abs_tol=1e-9)


def _tokens_of_seat(usage: ModelUsage) -> Tokens:
    return Tokens(
        usage["input_tokens"], usage["output_tokens"], usage["cache_read_tokens"], usage["cache_write_tokens"]
    )


def _tokens_of_call(call: dict[str, Any]) -> Tokens | None:
    try:
        if not call["request"].get("stream"):
            return tokens_of(json.loads(call["response"])["usage"])
        usage: dict[str, Any] = {}
        for event in events_in(call["response"].encode()):
            usage |= usage_in_event(event)
        return tokens_of(usage)
    except MALFORMED:
        return None
