"""Writes a table as CSV or as JSON lines. Every CSV file of Cogpit's is written here."""

import csv
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cogpit.formatting import FORMULA_START, spreadsheet_cell
from cogpit.reports.tables import Rows
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.records import DATABASE, PRIVATE, REPLAY, RESULTS, write_whole

# Other programs find the types of a JSONL file's columns from no fewer than this many bytes.
SAMPLED_BYTES = 8 * 2**20


class _Echo:
    """A file for `csv.writer` that keeps nothing, so that `writerow` returns the line."""

    def write(self, line: str) -> str:
        return line


def csv_lines(table: Rows) -> Iterator[str]:
    writer = csv.writer(_Echo())
    yield writer.writerow(map(spreadsheet_cell, table.columns))
    for row in table.rows:
        yield writer.writerow(_cell(row.get(column)) for column in table.columns)


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        readable = json.dumps(value, ensure_ascii=False)
        written = readable if readable.isprintable() else json.dumps(value)
        return written.replace(";", "\\u003b") if FORMULA_START.search(written) else written
    return spreadsheet_cell(value, keep="\n")


def jsonl_lines(table: Rows) -> Iterator[str]:
    """Yields a line of JSON for each row.

    Hugging Face `datasets` takes each column's type from the first 10 MiB, and fails on a later value of another type.
    So if a type first occurs later than that, the seats that first have each type are moved to the front.
    """
    first_seats: dict[tuple[str, type], bytes] = {}
    needs_moving = False
    with tempfile.TemporaryFile() as spool:
        for row in table.rows:
            cells, seat = (
                {column: row.get(column) for column in table.columns},
                b"%a" % [row.get("match"), row.get("slot")],
            )
            if new := set(zip(cells, map(type, cells.values()), strict=True)).difference(first_seats):
                typed = {(column, kind) for column, kind in new if cells[column] is not None}
                first_seats |= dict.fromkeys(new, b"") | dict.fromkeys(typed, seat)
                needs_moving |= bool(typed) and spool.tell() > SAMPLED_BYTES
            spool.write(b"%b\t%b\n" % (seat, json.dumps(cells).encode()))
        in_front = set(first_seats.values()) if needs_moving else set()
        for is_the_front in [True] * needs_moving + [False]:
            spool.seek(0)
            for seat, _, line in (spooled.partition(b"\t") for spooled in spool):
                if (seat in in_front) == is_the_front:
                    yield line.decode()


FORMATS = {"csv": csv_lines, "jsonl": jsonl_lines}


def format_for(out: Path | None) -> str:
    """Returns "jsonl" for a .jsonl file, or else "csv". Raises a Mistake for endings such as .json and .xlsx."""
    ending = out.suffix.lower() if out else ""
    if ending in (".json", ".xls", ".xlsx", ".ods", ".parquet", ".tsv"):
        raise Mistake(f"a table cannot be written as {ending}; end --out in .csv or .jsonl, or give --format")
    return "jsonl" if ending == ".jsonl" else "csv"


def write_export(lines: Iterator[str], out: Path) -> None:
    """Writes the lines to `out` atomically. Raises a Mistake if that would replace a match's or league's own file."""
    try:
        if out.exists() and not out.is_file():
            raise Mistake(f"--out {out} is not a file; name one, or leave --out out to use standard output")
        if out.exists() and (out.name in (REPLAY, RESULTS, DATABASE) or out.resolve().parent.name == PRIVATE):
            raise Mistake(f"--out {out} is part of a match or a league; choose another file")
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Mistake(f"cannot write to --out {out}: {error.strerror}") from None
    write_whole(out, lines)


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
    lines = csv_lines(Rows(list(columns or records[0]), iter(records)))
    write_whole(path, ["\ufeff" * bom, *lines], secret=secret)
