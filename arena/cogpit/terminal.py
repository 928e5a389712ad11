"""Writing to a terminal, where text from a player must stay text."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

# They are invisible, but emoji and some scripts are spelled with them.
_JOINERS = "\u200c\u200d"


def printable(text: object) -> str:
    """The text with its control characters spelled out."""
    return "".join(
        char if char.isprintable() or char in _JOINERS else ascii(char)[1:-1] for char in str(text)
    )


def tell(message: str) -> None:
    """A line for the user on standard error, which leaves standard output to the results."""
    print(printable(message), file=sys.stderr, flush=True)


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, right: Sequence[str] = ()
) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    columns = [
        Column(text, justify="right" if text in right else "left", overflow="fold") for text in headings
    ]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 240).print(
        table
    )


def progress_bar(unit: str) -> "Progress":
    """On standard error. A task's description comes last."""
    from rich import console, progress

    count = (progress.BarColumn(), progress.MofNCompleteColumn(), unit)
    times = (progress.TimeElapsedColumn(), "gone,", progress.TimeRemainingColumn(), "to go")
    return progress.Progress(
        *count, *times, "{task.description}", console=console.Console(stderr=True), transient=True
    )


def dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:.4f}"


def figure(value: float) -> str:
    return f"{value:.3f}" if abs(value) < 10 else f"{value:.1f}"


def share(part: float) -> str:
    """A percentage that never rounds a few down to none."""
    return "<1%" if 0 < part < 0.01 else f"{part:.0%}"
