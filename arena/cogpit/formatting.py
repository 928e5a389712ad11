"""Figures and tables for people to read, in which text from a player stays text."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rich.console import Console

# They are invisible, but emoji and some scripts are spelled with them.
_JOINERS = "\u200c\u200d"
# Where there is no terminal, a table is wrapped only past this.
PAGE_WIDTH = 240


class Grid(NamedTuple):
    """A table to be shown."""

    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    # The headings of the columns that are aligned to the right.
    right: Sequence[str] = ()


# Tables and lines of text, in order. A terminal and a notebook show the same report.
Report = Sequence[Grid | str]


def printable(text: object, keep: str = "") -> str:
    """The text with its control characters spelled out, except those to keep."""
    kept = _JOINERS + keep
    return "".join(char if char.isprintable() or char in kept else ascii(char)[1:-1] for char in str(text))


def spreadsheet_cell(cell: object, keep: str = "") -> object:
    """A spreadsheet would run text that begins like a formula, so that gets an apostrophe first."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell, keep)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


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

    for part in report:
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


def dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:.4f}"


def figure(value: float) -> str:
    return f"{value:.3f}" if abs(value) < 10 else f"{value:.1f}"


def share(part: float) -> str:
    """A percentage that never rounds a few down to none."""
    return "<1%" if 0 < part < 0.01 else f"{part:.0%}"
