"""Mistakes in a call or an input file."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

MAX_INPUT_BYTES = 1024 * 1024


class Mistake(Exception):
    """Something that the user can put right. The message says what, and the exit status is 2."""


def read_input(path: Path, what: str) -> str:
    """The text of a file that a user wrote."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise Mistake(f"cannot read the {what} {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Mistake(f"the {what} {path} is not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise Mistake(f"the {what} {path} contains a NUL byte; save it as UTF-8 text")
    if len(text) > MAX_INPUT_BYTES:
        raise Mistake(f"the {what} {path} is over 1 MiB")
    return text


def describe(error: "ValidationError") -> str:
    """Each invalid key by its path, with what was wrong. Positions in a list count from 1."""
    problems = []
    for found in error.errors()[:5]:
        key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in found["loc"])
        problem = found["msg"].removeprefix("Value error, ")
        if found["type"] == "extra_forbidden":
            problem = "unknown key"
        elif isinstance(found["input"], str | int | float) and found["type"] != "value_error":
            problem += f", not {repr(found['input'])[:60]}"
        problems.append(f"{key.removeprefix('.').removesuffix('.[key]')}: {problem}" if key else problem)
    return "; ".join(problems)
