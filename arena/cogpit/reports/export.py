"""Writes a table as CSV or as JSON lines. Every CSV file of Cogpit's is written here."""

import contextlib
import csv
import json
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO

from pydantic_core import to_json

from cogpit.blocking import on_callers_thread
from cogpit.formatting import FORMULA_START, spreadsheet_cell
from cogpit.listener import Listener
from cogpit.reports.tables import SEAT_KEY, Columns, Row, Table, readable_json
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.records import DATABASE, PRIVATE, REPLAY, RESULTS, whole_file, write_whole

# Other programs find the types of a JSONL file's columns from no fewer than this many bytes.
SAMPLED_BYTES = 8 * 2**20


class _Echo:
    """A file for `csv.writer` that keeps nothing, so that `writerow` returns the line."""

    def write(self, line: str) -> str:
        return line


_as_json = partial(to_json, ensure_ascii=True)
_LINE_END = csv.excel.lineterminator
# A cell of any other type may hold text, which must be made safe for a spreadsheet.
_PLAIN = frozenset([int, float, bool, type(None)])


def _csv_heading(names: Iterable[str]) -> str:
    return str(csv.writer(_Echo()).writerow(map(spreadsheet_cell, names)))


def _csv_text(columns: Columns, rows: Iterable[Row], terms: Row) -> str:
    """Returns the rows as lines of CSV. Each line ends with the same `terms`, which are formatted only once."""
    write: Callable[[Iterable[object]], str] = csv.writer(_Echo()).writerow

    def line(row: Row, names: Sequence[str]) -> str:
        cells = [
            cell if type(cell) in _PLAIN else _safe_text(cell) if type(cell) is str else _safe_cell(cell)
            for cell in map(row.get, names)
        ]
        return write(cells).removesuffix(_LINE_END)

    # The first cell makes the line begin with a comma, even if there is only one term and it is empty.
    ending = line({"": 0} | terms, ["", *columns.terms])[1:] + _LINE_END
    return "".join([line(row, columns.own) + ending for row in rows])


def _safe_cell(value: object) -> object:
    if isinstance(value, str):
        return _safe_text(value)
    if not isinstance(value, list | dict):
        return value
    readable = readable_json(value)
    written = readable if readable.isprintable() else json.dumps(value)
    return written.replace(";", "\\u003b") if ";" in written and FORMULA_START.search(written) else written


@lru_cache(1024)  # most cells repeat the one above
def _safe_text(text: str) -> object:
    return spreadsheet_cell(text, keep="\n")


async def _write_as_csv(table: Table, file: TextIO, listener: Listener) -> None:
    file.write(_csv_heading(table.columns.names))
    await table.read(_csv_text, file.write, listener)


class _JsonLines(NamedTuple):
    """One match's rows as JSON."""

    text: bytes
    # By a column's name and a type, how the lines begin of the first seat that has such a cell.
    first_seats: dict[tuple[str, type], bytes]


def _json_lines(columns: Columns, rows: Iterable[Row], terms: Row) -> _JsonLines:
    shared = {name: terms.get(name) for name in columns.terms}
    ending = (b"," if shared else b"") + _as_json(shared)[1:] + b"\n"
    pieces, first_seats, types_met = list[bytes](), dict[tuple[str, type], bytes](), set()
    for row in rows:
        cells = dict(zip(columns.own, map(row.get, columns.own), strict=True))
        pieces += _as_json(cells)[:-1], ending
        if (types := tuple(map(type, cells.values()))) not in types_met:
            types_met.add(types)
            seat = _as_json({name: cells[name] for name in SEAT_KEY})[:-1] + b","
            for name, value in (cells | shared).items():
                if value is not None:
                    first_seats.setdefault((name, type(value)), seat)
    return _JsonLines(b"".join(pieces), first_seats)


async def _write_as_jsonl(table: Table, file: TextIO, listener: Listener) -> None:
    """Writes a line of JSON for each row.

    Hugging Face `datasets` takes each column's type from the first 10 MiB, and fails on a later value of another type.
    So if a type first occurs after SAMPLED_BYTES, the seats that first have each type are moved to the front.
    """
    first_seats: dict[tuple[str, type], bytes] = {}
    needs_moving = False
    with tempfile.TemporaryFile() as spool:

        def keep(match: _JsonLines) -> None:
            nonlocal first_seats, needs_moving
            spool.write(match.text)
            needs_moving |= (
                not match.first_seats.keys() <= first_seats.keys() and spool.tell() > SAMPLED_BYTES
            )
            first_seats = match.first_seats | first_seats

        await table.read(_json_lines, keep, listener)
        in_front = tuple(set(first_seats.values())) if needs_moving else ()
        await on_callers_thread(partial(_copy_lines, spool, file.buffer, in_front))


def _copy_lines(source: IO[bytes], target: IO[bytes], in_front: tuple[bytes, ...]) -> None:
    """Copies a file, and moves the lines that begin in one of those ways to the front."""
    source.seek(0)
    if not in_front:
        shutil.copyfileobj(source, target)
        return
    target.writelines(line for line in source if line.startswith(in_front))
    source.seek(0)
    target.writelines(line for line in source if not line.startswith(in_front))


WRITERS = {"csv": _write_as_csv, "jsonl": _write_as_jsonl}


def format_for(out: Path | None) -> str:
    """Returns "jsonl" for a .jsonl file, or else "csv". Raises a Mistake for endings such as .json and .xlsx."""
    ending = out.suffix.lower() if out else ""
    if ending in (".json", ".xls", ".xlsx", ".ods", ".parquet", ".tsv"):
        raise Mistake(f"a table cannot be written as {ending}; end --out in .csv or .jsonl, or give --format")
    return "jsonl" if ending == ".jsonl" else "csv"


@contextlib.contextmanager
def exported_file(out: Path) -> Iterator[TextIO]:
    """Opens a file that becomes `out` once it is whole. Raises a Mistake if that would replace a run's own file."""
    try:
        if out.exists() and not out.is_file():
            raise Mistake(
                f"--out {out} is not a file. Name a file, or omit --out to write to standard output"
            )
        if out.exists() and (out.name in (REPLAY, RESULTS, DATABASE) or out.resolve().parent.name == PRIVATE):
            raise Mistake(f"--out {out} is part of a match or a league; choose another file")
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Mistake(f"cannot write to --out {out}: {error.strerror}") from None
    with whole_file(out) as file:
        yield file


def write_csv(
    path: Path,
    records: list[dict[str, Any]],
    *,
    columns: Sequence[str] = (),
    secret: bool = False,
    bom: bool = False,
) -> None:
    """Writes the records as a CSV file. By default the columns are the first record's keys.

    With `bom` the file begins with a byte order mark, which tells a spreadsheet that it is UTF-8.
    """
    names = list(columns or records[0])
    text = _csv_heading(names), _csv_text(Columns(names, []), records, {})
    write_whole(path, ["\ufeff" * bom, *text], secret=secret)
