"""What may be shown to everyone. A seat's faults can quote its exceptions, so they stay with its entrant."""

import hashlib
import re
from collections.abc import Collection

from cogpit.ratings.standings import Score, Standing
from cogpit_referee.replays import Replay


def without_faults(replay: Replay, but_for: Collection[int] = ()) -> Replay:
    if replay.results is None:
        return replay
    results = replay.results.copy()
    results["seats"] = [seat.copy() for seat in results["seats"]]
    for seat in results["seats"]:
        if seat["slot"] not in but_for:
            seat["faults"] = []
            seat.pop("fault_kinds", None)
    return replay._replace(results=results)


def showcase(standing: Standing) -> dict[str, Score]:
    """A player's best, typical and worst match, by its score."""
    ordered = sorted(standing.scores, key=lambda seat: seat.score)
    return (
        {"best": ordered[-1], "typical": ordered[len(ordered) // 2], "worst": ordered[0]} if ordered else {}
    )


def file_name(name: str) -> str:
    """For a web address: the name where that is safe, and otherwise something like it that no other name gives."""
    if re.fullmatch("[a-z0-9][a-z0-9_-]*", name):
        return name
    return f"{re.sub('[^a-z0-9]+', '-', name.lower()).strip('-')}.{short_hash(name)}".lstrip(".")


def short_hash(name: str) -> str:
    return hashlib.sha256(ascii(name).encode()).hexdigest()[:8]
