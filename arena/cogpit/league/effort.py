"""What a seat's journal says of a match, and its results do not: the time that it took, and its retries."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from cogpit.matches.journal import journal_entries
from cogpit.matches.seat_kinds import SCRIPTED
from cogpit_referee.formats import Results


class Effort(NamedTuple):
    """One seat's time and retries in one match."""

    seconds: float
    # By the cause of the attempt that failed, how often it was asked again.
    retries: dict[str, int]


def efforts_in(folder: Path, results: Results) -> dict[int, Effort]:
    """By slot. A baseline takes no time to speak of, and is left out."""
    return {
        seat["slot"]: _effort(folder, seat["slot"]) for seat in results["seats"] if has_effort(seat["kind"])
    }


def has_effort(kind: str) -> bool:
    return kind != SCRIPTED.name


def _effort(folder: Path, slot: int) -> Effort:
    seconds, retries = 0.0, Counter[str]()
    # By kind of ask, why its last attempt failed.
    causes: dict[str, object] = {}
    for entry in journal_entries(folder, slot):
        if isinstance(entry.get("seconds"), int | float):
            seconds += entry["seconds"]
            if "hint" in entry:
                retries[str(causes.get(entry["kind"]))] += 1
            causes[entry["kind"]] = entry.get("cause")
    return Effort(round(seconds, 4), dict(retries))
