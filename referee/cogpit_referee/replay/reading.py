"""Reads a replay."""

from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from cogpit_referee.mistakes import Mistake, describe
from cogpit_referee.replay.formats import FORMAT, Header, Results, Turn
from cogpit_referee.replay.records import REPLAY

T = TypeVar("T")

MOST_MEBIBYTES = 256

_HEADER, _TURN, _RESULTS = TypeAdapter(Header), TypeAdapter(Turn), TypeAdapter(Results)


class Replay(NamedTuple):
    path: Path
    header: Header
    turns: list[Turn]
    # None if the replay is cut off.
    results: Results | None

    @property
    def scores(self) -> list[float]:
        """By slot, as far as it goes."""
        return self.turns[-1]["scores"] if self.turns else self.header["scores"]

    def describe_cut(self) -> str:
        return (
            f"{self.path} is cut off: it has {len(self.turns)} whole turns of {self.header['planned_turns']}"
        )


def read_replay(place: Path) -> Replay:
    """From a match's folder, or the file itself."""
    path = place / REPLAY if place.is_dir() else place
    try:
        if path.stat().st_size > MOST_MEBIBYTES << 20:
            raise Mistake(f"the replay {path} is over the limit of {MOST_MEBIBYTES} MiB")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Mistake(f"cannot read the replay {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Mistake(f"the replay {path} is corrupt: it is not UTF-8 text") from None

    def checked(number: int, adapter: TypeAdapter[T], line: object) -> T:
        try:
            return adapter.validate_python(line, strict=True)
        except ValidationError as error:
            raise Mistake(f"the replay {path} is corrupt at line {number}: {describe(error)}") from None

    lines = _objects(path, text)
    if not lines:
        raise Mistake(f"the replay {path} is empty, or cut off within its first line")
    (number, first), *rest = lines
    if isinstance(version := first.get("format"), int) and version > FORMAT:
        raise Mistake(
            f"the replay {path} has format {version}, newer than this Cogpit's {FORMAT}; upgrade Cogpit"
        )
    header = checked(number, _HEADER, first)
    results = None
    if rest and "results" in rest[-1][1]:
        number, last = rest.pop()
        results = checked(number, _RESULTS, last["results"])
    turns = [checked(number, _TURN, line) for number, line in rest]
    for expected, (turn, (number, _)) in enumerate(zip(turns, rest, strict=True)):
        if turn["turn"] != expected:
            raise Mistake(f"the replay {path} is corrupt at line {number}: turn {expected} should come there")
    return Replay(path, header, turns, results)


def _objects(path: Path, text: str) -> list[tuple[int, dict[str, Any]]]:
    """Each whole line, with its number."""
    lines = text.split("\n")
    objects = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                # `**` refuses anything but an object.
                objects.append((number, {**from_json(line, allow_inf_nan=False)}))
            except (ValueError, TypeError):
                if number < len(lines):
                    raise Mistake(
                        f"the replay {path} is corrupt at line {number}: it is not a JSON object"
                    ) from None
    return objects
