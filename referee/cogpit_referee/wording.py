"""The pieces of prompt text that the games word alike."""

import json
from collections.abc import Mapping
from functools import lru_cache

REPLY_HEADING = "YOUR REPLY"


@lru_cache(4096, typed=True)  # each prompt repeats the rows of the one before
def row(*cells: object) -> str:
    """A line of a compact table."""
    return " ".join(f"{round(cell, 2):.10g}" if isinstance(cell, float) else str(cell) for cell in cells)


def notes_lines(notes: str) -> list[str]:
    return [f"Your notes:\n{notes}"] if notes else []


def reply_format(fields: Mapping[str, str], *, notes_cap: int = 0) -> str:
    """The end of a rules text: each field of the reply. It has no example, since a small model would copy one."""
    if notes_cap:
        notes = f"optional, up to {notes_cap} characters. No other seat sees them, and you get them back."
        fields = {"notes": notes, **fields}
    described = "\n".join(f'- "{name}": {about}' for name, about in fields.items())
    return f"{REPLY_HEADING}\nOne JSON object, beginning with {{, with no text outside it. Its fields are:\n{described}"


@lru_cache(256)
def closing_line(task: str, *keys: str) -> str:
    """A whole sentence, since a small model takes a prompt that ends in `{"key":` for its own reply begun."""
    needed = ", ".join(map(json.dumps, keys))
    return f"{task}. Reply with one JSON object that has {needed}, and any of the other fields that you want."
