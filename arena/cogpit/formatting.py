"""Figures and tables for people to read, in which text from a player stays text."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import ROUND_HALF_UP, Decimal
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rich.console import Console

# They are invisible, but emoji and some scripts are spelled with them.
_JOINERS = "\u200c\u200d"
# Where there is no terminal, a table is wrapped only past this.
PAGE_WIDTH = 240
# Where the language's list separator is a semicolon, a spreadsheet begins a cell after each, and after a line break.
FORMULA_START = re.compile(r'(?:\A|(?<=[;\n]))(?=[\s"]{0,200}[=+@-])')


class Figure(str):
    """A figure, or an interval, as text. It keeps its values, so that a table can round its whole column alike."""

    values: tuple[float, ...]


class Grid(NamedTuple):
    """A table to be shown."""

    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    # The headings of the columns that are aligned to the right.
    right: Sequence[str] = ()


class Heading(NamedTuple):
    """The title of what follows it in a report."""

    text: str


class Link(NamedTuple):
    """Text that leads, on a page, to a match or to a turn of one. With no match, it is the page's own."""

    text: str
    match: str | None = None
    slot: int | None = None
    turn: int | None = None

    def __str__(self) -> str:
        return self.text

    def prefixed(self, words: str) -> "Link":
        return self._replace(text=f"{words} of {self.text}")


class Card(NamedTuple):
    """One decision: which it is, what came of it, and some captioned lines."""

    link: Link
    outcome: str
    lines: Sequence[tuple[str, str]]
    costly: bool


# Its parts in order, of which a str is a line of text. A terminal, a notebook and a page show the same report.
Report = Sequence[Grid | Heading | Card | str]


def headed(title: str, parts: Report) -> Report:
    """The parts under a heading, or nothing if they are no more than empty tables."""
    shown = [part for part in parts if not isinstance(part, Grid) or part.rows]
    return [Heading(title), *shown] if shown else []


def spelled_out(report: Report) -> Iterator[Grid | str]:
    """The report as tables and lines alone."""
    for part in report:
        if isinstance(part, Heading):
            yield from ("", f"{part.text}:")
        elif isinstance(part, Card):
            yield f"{part.link}: {part.outcome}"
            yield from (f"  {caption}: {text}" for caption, text in part.lines)
        elif isinstance(part, Grid):
            yield rounded_alike(part)
        else:
            yield part


def rounded_alike(grid: Grid) -> Grid:
    """With the same number of decimals in all the figures of a column."""
    columns: dict[int, list[float]] = defaultdict(list)
    for row in grid.rows:
        for column, cell in enumerate(row):
            if isinstance(cell, Figure):
                columns[column] += cell.values
    places = {column: _places_for(values) for column, values in columns.items()}
    rows = [
        [
            _figure(cell.values, places[column]) if isinstance(cell, Figure) else cell
            for column, cell in enumerate(row)
        ]
        for row in grid.rows
    ]
    return grid._replace(rows=rows)


def printable(text: object, keep: str = "") -> str:
    """The text with its control characters spelled out, except those to keep."""
    kept = _JOINERS + keep
    return "".join(char if char.isprintable() or char in kept else ascii(char)[1:-1] for char in str(text))


def spreadsheet_cell(cell: object, keep: str = "") -> object:
    """A spreadsheet would run text that begins like a formula, so that gets an apostrophe first."""
    return FORMULA_START.sub("'", printable(cell, keep)) if isinstance(cell, str) else cell


def as_text(report: Report) -> str:
    from rich.console import Console

    text = io.StringIO()
    write_report(report, Console(file=text, width=PAGE_WIDTH, color_system=None, force_jupyter=False))
    return text.getvalue().rstrip()


def write_report(report: Report, console: "Console") -> None:
    from rich.table import Column, Table
    from rich.text import Text

    def plain(cell: object) -> Text:
        return Text(printable(cell))

    for part in spelled_out(report):
        if isinstance(part, str):
            console.print(plain(part), soft_wrap=True)
            continue
        columns = [
            Column(plain(heading), justify="right" if heading in part.right else "left", overflow="fold")
            for heading in part.headings
        ]
        table = Table(*columns, box=None, pad_edge=False)
        for row in part.rows:
            table.add_row(*map(plain, row))
        console.print(table)


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None or high is None else _figure((low, high), _places_for([low, high]))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if count == 1 else f"{count} {plural or noun + 's'}"


def dollars(amount: float | None, places: int = 4) -> str:
    return "unknown" if amount is None else f"${amount:.{places}f}"


def figure(value: float) -> str:
    return _figure((value,), _places_for([value]))


def _places_for(values: Sequence[float]) -> int:
    """Those that the largest of them needs."""
    return 3 if max(map(abs, values)) < 10 else 1


def _figure(values: tuple[float, ...], places: int) -> Figure:
    text = Figure(" to ".join(_rounded(value, places) for value in values))
    text.values = values
    return text


def coarse_figures(values: Sequence[float | None]) -> list[str]:
    """A column for a room to read. It has the fewest decimals that give its middle figure two digits."""
    known = [value for value in values if value is not None]
    middle = median(map(abs, known)) if known else 0
    if middle >= 10 or all(float(value).is_integer() for value in known):
        places = 0
    else:
        places = 1 if max(map(abs, known)) >= 1 else 2
    return ["" if value is None else _rounded(value, places) for value in values]


def coarse(value: float) -> str:
    """One figure for a room to read."""
    return coarse_figures([value])[0]


def plain_figure(value: float) -> str:
    """A sum that a reader may check: to the cent, and with no zeros at its end."""
    return _rounded(value, 2).rstrip("0").removesuffix(".")


def _rounded(value: float, places: int) -> str:
    """Half away from zero, as a page rounds. Python's own formats round half to even."""
    if not abs(value) < 1e20:
        return str(value)
    return f"{Decimal(value).quantize(Decimal(10) ** -places, ROUND_HALF_UP) + 0:f}"


def share(part: float) -> str:
    """A percentage that never rounds a few down to none."""
    return "<1%" if 0 < part < 0.01 else f"{_rounded(100 * part, 0)}%"
