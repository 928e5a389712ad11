"""What a seat was asked and what it answered, from `private/`. It is for the organiser and that seat's owner alone."""

from typing import Any

from cogpit.formatting import dollars
from cogpit.matches.journal import stored_occupants
from cogpit.reports.attempts import AttemptFinder
from cogpit_referee.records import log_path
from cogpit_referee.replays import Replay
from cogpit_referee.steps import moves_in

_SHOWN = ("kind", "seconds", "hint", "prompt", "thought", "reply", "cause", "detail")


def transcript_of(replay: Replay, slot: int) -> dict[str, Any]:
    """Its standing orders, its log, and each decision that fell back or of which its journal has any attempt."""
    finder, decisions = AttemptFinder(replay), []
    for turn in replay.turns:
        for move, cause in moves_in(turn):
            if move["slot"] != slot:
                continue
            attempts = [
                {key: value for key, value in attempt.items() if key in _SHOWN}
                | {"cost": dollars(usage["cost_usd"], places=6) if usage and usage["requests"] else None}
                for attempt, usage in finder.attempts(turn["turn"], move, cause)
            ]
            if attempts or cause:
                decisions.append(
                    {"turn": turn["turn"], "kind": move["kind"], "fallback": cause, "attempts": attempts}
                )
    occupant = stored_occupants(replay.path.parent).get(slot)
    log = log_path(replay.path.parent, slot)
    return {
        "orders": occupant.standing_orders if occupant else "",
        "log": log.read_text(encoding="utf-8", errors="replace") if log.exists() else "",
        "decisions": decisions,
    }
