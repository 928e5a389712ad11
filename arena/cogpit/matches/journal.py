"""Reads what a match left in `private/`. That may be missing, cut off, or a stranger's."""

import contextlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NotRequired

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from cogpit_referee.formats import ModelUsage
from cogpit_referee.records import journal_path, occupants_path
from cogpit_referee.seats.seat import Occupant


class Attempt(TypedDict):
    """One try of one seat at one decision."""

    # When it was asked.
    turn: int
    kind: str
    seconds: float
    # Only a retry has one.
    hint: NotRequired[str]
    prompt: NotRequired[str]
    calls: NotRequired[list[dict[str, Any]]]
    usage: NotRequired[ModelUsage]
    reply: NotRequired[str]
    thought: NotRequired[str]
    cause: NotRequired[str]
    detail: NotRequired[str]


def journal_entries(folder: Path, slot: int) -> Iterator[dict[str, Any]]:
    """A seat's attempts and private fields, in order. A line that cannot be read is left out."""
    with contextlib.suppress(OSError), journal_path(folder, slot).open("rb") as lines:
        for line in lines:
            try:
                entry = json.loads(line)
            except (ValueError, RecursionError):
                continue
            if (
                isinstance(entry, dict)
                and isinstance(entry.get("turn"), int)
                and isinstance(entry.get("kind"), str)
            ):
                yield entry


def attempts(folder: Path, slot: int) -> Iterator[Attempt]:
    for entry in journal_entries(folder, slot):
        with contextlib.suppress(ValueError):
            yield _attempt_type().validate_python(entry)


@cache
def _attempt_type() -> TypeAdapter[Attempt]:
    return TypeAdapter(Attempt)


def stored_occupants(folder: Path) -> dict[int, Occupant]:
    """By slot."""
    try:
        return dict(enumerate(TypeAdapter(list[Occupant]).validate_json(occupants_path(folder).read_bytes())))
    except (OSError, ValueError):
        return {}
