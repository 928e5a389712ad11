"""Reads a finished match from a run's folder: its results, its stamp, and its seats' time and retries."""

import contextlib
import json
import math
import mmap
import zlib
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from cogpit.players.journal import journal_entries
from cogpit.players.kinds import SCRIPTED
from cogpit.store.match_migrations import with_fault_kinds
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.formats import Results
from cogpit_referee.replay.records import PRIVATE, REPLAY, RESULTS, occupants_path

MATCHES = "matches"
# A run moves a damaged match to this folder, beside its matches.
DAMAGED = "damaged"
STAMP = f"{PRIVATE}/stamp.json"
# This suffix marks the folder of a player's first match in which every model reply was cut off or late.
WASTED = "-wasted"


class Damaged(Mistake):
    """Raised when a stored match cannot be read. The message names the file."""


def match_folder(league: Path, match: str) -> Path:
    return league / MATCHES / match


def read_results(folder: Path) -> Results | None:
    """Returns the results in a match's folder, or None if it has not finished. Raises Damaged if they are invalid."""
    try:
        return parse_results((folder / RESULTS).read_bytes(), str(folder / RESULTS))
    except FileNotFoundError:
        return None


def parse_results(text: str | bytes, where: str) -> Results:
    try:
        return with_fault_kinds(_results_type().validate_json(text))
    except ValidationError:
        raise Damaged(f"{where} is damaged") from None


@cache
def _results_type() -> TypeAdapter[Results]:
    return TypeAdapter(Results)


class Effort(NamedTuple):
    """One seat's time and retries in one match."""

    seconds: float
    # How often the seat was asked again, by the cause of the attempt that failed.
    retries: dict[str, int]


def efforts_in(folder: Path, results: Results) -> dict[int, Effort]:
    """Returns each seat's time and retries in that match, by slot. Baselines take almost none, and are left out."""
    slots = [seat["slot"] for seat in results["seats"] if seat["kind"] != SCRIPTED.name]
    return {slot: _effort(folder, slot) for slot in slots}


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


def has_whole_replay(folder: Path) -> bool:
    """Returns whether the match's replay file exists and ends with its results. Only the file's end is read."""
    try:
        with (folder / REPLAY).open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text:
            start = text.rfind(b'\n{"results"')
            return start > 0 and "results" in json.loads(text[start:])
    except (OSError, ValueError, RecursionError):
        return False


def began_at(folder: Path) -> float:
    """Returns the time at which the match in that folder began, or infinity if that is unknown."""
    with contextlib.suppress(OSError):
        return occupants_path(folder).stat().st_mtime
    return math.inf


class Stamp(NamedTuple):
    """What a run keeps in the folder of a finished match, so that it outlives the database."""

    # A checksum of the replay and the results, by which damage to them is noticed.
    checksum: int
    # In a study, the sitting in which the match was begun. Otherwise 0.
    sitting: int


def read_stamp(folder: Path) -> Stamp | None:
    try:
        return Stamp(**{key: int(value) for key, value in json.loads((folder / STAMP).read_bytes()).items()})
    except (OSError, ValueError, TypeError, AttributeError, RecursionError):
        return None


def write_stamp(folder: Path, sitting: int) -> None:
    (folder / PRIVATE).mkdir(mode=0o700, exist_ok=True)
    (folder / STAMP).write_text(json.dumps(Stamp(_checksum(folder), sitting)._asdict()), encoding="utf-8")


def fits_its_stamp(folder: Path) -> bool | None:
    """Returns whether the match's files are as they were when it was stamped, or None if it has no stamp."""
    return (stamp := read_stamp(folder)) and stamp.checksum == checksum_of(folder)


def checksum_of(folder: Path) -> int | None:
    """Returns a checksum of the match's replay and results, or None if either cannot be read."""
    try:
        return _checksum(folder)
    except OSError:
        return None


def _checksum(folder: Path) -> int:
    return zlib.crc32((folder / RESULTS).read_bytes(), zlib.crc32((folder / REPLAY).read_bytes()))
