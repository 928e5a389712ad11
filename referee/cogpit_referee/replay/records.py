"""Writes what a match leaves in its folder."""

import contextlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Self, TextIO

from pydantic_core import to_json

from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.formats import Header, Results, Turn

REPLAY = "replay.jsonl"
RESULTS = "results.json"
PRIVATE = "private"
# A folder with this holds a league, and no match may be written into it.
DATABASE = "league.sqlite"
# Past this many bytes, a seat's journal goes on without the texts, so that no player can fill the disk.
JOURNAL_CAP = 2 * 1024 * 1024
_TEXTS = ("prompt", "calls", "reply", "thought")


def encode(value: object) -> str:
    """Compact JSON in ASCII, so that a file cut at any byte is still text. Several times faster than `json`."""
    return to_json(value, ensure_ascii=True).decode()


def log_path(folder: Path, slot: int) -> Path:
    return folder / PRIVATE / f"seat{slot}.log"


def journal_path(folder: Path, slot: int) -> Path:
    return folder / PRIVATE / f"seat{slot}.jsonl"


def occupants_path(folder: Path) -> Path:
    return folder / PRIVATE / "seats.json"


@contextlib.contextmanager
def whole_file(path: Path, *, secret: bool = False) -> Iterator[TextIO]:
    """Opens a file that is either absent or complete, whenever the process dies. A secret is its owner's alone."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        if secret:
            partial.unlink(missing_ok=True)
            partial.touch(0o600)
        with partial.open("w", encoding="utf-8", newline="") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, pieces: Iterable[str], *, secret: bool = False) -> None:
    with whole_file(path, secret=secret) as file:
        file.writelines(pieces)


def write_replay(folder: Path, lines: Iterable[object]) -> None:
    write_whole(folder / REPLAY, (encode(line) + "\n" for line in lines))


def write_results(folder: Path, results: Results) -> None:
    write_whole(folder / RESULTS, [to_json(results, indent=2, ensure_ascii=True).decode(), "\n"])


class Records:
    """A match's folder. If play never begins, the folder is left as it was found."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # What the log and a league know the match by.
        self.match = folder.name
        self._private = folder / PRIVATE
        self._files = contextlib.ExitStack()
        self._journals: dict[int, IO[str]] = {}
        self._written: Counter[int] = Counter()
        self._made: list[Path] = []
        self._begun = False

    def __enter__(self) -> Self:
        try:
            if any((self.folder / name).exists() for name in (REPLAY, RESULTS, PRIVATE)):
                raise Mistake(f"--out {self.folder} already contains a match; choose another folder")
            if not self.folder.is_dir():
                self.folder.mkdir(parents=True)
                self._made.append(self.folder)
            # This also claims the folder against a second match that starts at the same moment.
            self._private.mkdir(mode=0o700)
        except OSError as error:
            raise Mistake(f"cannot write to --out {self.folder}: {error.strerror}") from None
        self._made.insert(0, self._private)
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._files.close()
        finally:
            if not self._begun:
                for file in (*self._private.iterdir(), self.folder / REPLAY):
                    file.unlink(missing_ok=True)
                for folder in self._made:
                    folder.rmdir()

    def begin(self, header: Header, seats: list[dict[str, object]]) -> None:
        occupants_path(self.folder).write_text(json.dumps(seats) + "\n", encoding="utf-8")
        self._open_replay([header])

    def _open_replay(self, lines: Iterable[object]) -> None:
        write_replay(self.folder, lines)
        self._begun = True
        self._replay = self._files.enter_context(
            (self.folder / REPLAY).open("a", buffering=1, encoding="utf-8")
        )

    def turn(self, turn: Turn) -> None:
        self._replay.write(encode(turn) + "\n")

    def journal(self, slot: int, entry: Mapping[str, object], *, flush: bool = True) -> None:
        """Adds a line about one seat for the organiser."""
        if slot not in self._journals:
            path = journal_path(self.folder, slot)
            self._journals[slot] = self._files.enter_context(path.open("a", encoding="utf-8"))
        if self._written[slot] > JOURNAL_CAP:
            entry = {key: value for key, value in entry.items() if key not in _TEXTS}
        # Not `encode`, which refuses JSON that is nested as deep as a player's request may be.
        self._written[slot] += self._journals[slot].write(json.dumps(entry) + "\n")
        if flush:
            self._journals[slot].flush()

    def end(self, results: Results) -> None:
        self._replay.write(encode({"results": results}) + "\n")
        self._files.close()

    def publish(self, results: Results) -> None:
        """Written last: a folder with results is a finished match."""
        write_results(self.folder, results)


class ResumedRecords(Records):
    """The folder of a match that was cut off. Its finished turns stay as they are, whenever the process dies."""

    def __init__(self, folder: Path, header: Header, turns: Sequence[Turn]) -> None:
        super().__init__(folder)
        self._header = header
        self._turns = turns
        self._begun = True

    def __enter__(self) -> Self:
        self._private.mkdir(mode=0o700, exist_ok=True)
        return self

    def begin(self, header: Header, seats: list[dict[str, object]]) -> None:
        self._open_replay([self._header, *self._turns])

    def turn(self, turn: Turn) -> None:
        if turn["turn"] >= len(self._turns):
            super().turn(turn)
