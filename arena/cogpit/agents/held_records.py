"""The records of a match whose player can read the disk."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from cogpit_referee.formats import Header, Results, Turn
from cogpit_referee.records import Records


class HeldRecords(Records):
    """They stay in memory until the match is over or given up, since they hold the seed and all that is hidden."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._writes: list[Callable[[], None]] = []

    def __exit__(self, *details: object) -> None:
        try:
            self._write_all()
        finally:
            super().__exit__(*details)

    def begin(self, header: Header, seats: list[dict[str, object]]) -> None:
        self._writes.append(partial(super().begin, header, seats))

    def turn(self, turn: Turn) -> None:
        self._writes.append(partial(super().turn, turn))

    def journal(self, slot: int, entry: Mapping[str, object], *, flush: bool = True) -> None:
        self._writes.append(partial(super().journal, slot, entry, flush=False))

    def end(self, results: Results) -> None:
        self._write_all()
        super().end(results)

    def _write_all(self) -> None:
        writes, self._writes = self._writes, []
        for write in writes:
            write()
