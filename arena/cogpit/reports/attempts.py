"""Finds, in a match's `private/`, the attempts behind each decision of its replay."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any

from cogpit.matches.journal import Attempt
from cogpit.store import attempts_in
from cogpit_referee.failures import Cause
from cogpit_referee.formats import ModelUsage, Move, no_usage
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
            for attempt in attempts_in(replay, slot):
                waiting = self._waiting[slot, attempt["kind"]]
                if waiting and "hint" in attempt:
                    waiting[-1].append(attempt)
                else:
                    waiting.append([attempt])

    def attempts(self, turn: int, move: Move, cause: str | None) -> list[tuple[Attempt, Any]]:
        """Those behind this decision, each with its model's usage, or None where that is unknown."""
        waiting = self._waiting[move["slot"], move["kind"]]
        # On a live clock, advice lands some turns after it was asked for, and the seat sits out meanwhile.
        sat_out = move["action"] is None and cause == Cause.TIMEOUT
        if sat_out or not waiting or waiting[0][0]["turn"] > turn:
            return []
        return [(each, self._usage(move["slot"], each)) for each in waiting.popleft()]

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
        """A long journal leaves out the calls, so an attempt with no usage is free only if its seat made none."""
        if "usage" in attempt:
            return attempt["usage"]
        made_calls = slot < len(self._seats) and self._seats[slot]["model"]["requests"]
        return None if made_calls or "calls" in attempt else no_usage()


def _total(values: Sequence[Any]) -> Any:
    return None if None in values else round(sum(values), 10)
