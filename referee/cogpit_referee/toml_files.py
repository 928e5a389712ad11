"""Reads a TOML file that a user wrote, and names the slips that an editor or a model id invites."""

import contextlib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from cogpit_referee.mistakes import Mistake, describe, read_input

MOST_DOTS = 2000

_CURLY_QUOTES = re.compile("[\u2018-\u201f\u00ab\u00bb]")
_ODD_SPACE = re.compile("[\u00a0\u2000-\u200b\u202f\u3000]")
_UNQUOTED_HEADING = re.compile(r"\s*\[([^\[\]\"']*[:/@][^\[\]\"']*)\]")


class StrictTable(BaseModel):
    """A table of such a file. A key that it does not know is a mistake."""

    model_config = ConfigDict(extra="forbid", strict=True)


@contextlib.contextmanager
def at(source: object, key: str) -> Iterator[None]:
    """Adds to the message of any mistake in the block where it is: the `source`, such as a file's path, and the key."""
    try:
        yield
    except Mistake as mistake:
        raise Mistake(f"in {source}: {key}: {mistake}") from None
    except ValidationError as error:
        raise Mistake(f"in {source}: {key}: {describe(error)}") from None


def read_toml(path: Path, what: str) -> dict[str, Any]:
    text = read_input(path, what)
    dots = [line.count(".") for line in text.split("\n")]
    # The parser's time grows with the square of a key's parts.
    if sum(count**2 for count in dots) > MOST_DOTS**2:
        raise Mistake(
            f"the {what} {path} has too many dots to be read: {max(dots)} on line {dots.index(max(dots)) + 1}"
        )
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        problem = _explained(str(error), text)
    except RecursionError:
        problem = "it is nested too deep"
    except ValueError:
        problem = "it holds a number with too many digits"
    raise Mistake(f"the {what} {path} is not valid TOML: {problem}")


def _explained(complaint: str, text: str) -> str:
    """The parser's complaint, or something plainer if the line that it names shows the cause."""
    lines = text.rstrip().split("\n")
    place = re.search(r"at line (\d+)", complaint)
    number = min(int(place[1]), len(lines)) if place else len(lines)
    line = lines[number - 1]
    if _CURLY_QUOTES.search(line):
        return f'line {number} has curly quotes; type straight ones (") instead'
    if space := _ODD_SPACE.search(line):
        return (
            f"line {number} has a no-break or other special space (U+{ord(space[0]):04X}) "
            f"at column {space.start() + 1}; type a plain space instead"
        )
    if heading := _UNQUOTED_HEADING.match(line):
        return f'the heading on line {number} needs quotes; write ["{heading[1].strip()}"]'
    return complaint
