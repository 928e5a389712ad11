"""Writes messages, reports and progress to the terminal. Control characters in a player's text are escaped."""

import contextlib
import json
import sys
import time
from collections.abc import Iterator, Sequence

from cogpit.display import TerminalBar
from cogpit.formatting import PAGE_WIDTH, Report, printable, write_report
from cogpit.listener import Listener, Progress

LINE_SECONDS = 10


def tell(message: str) -> None:
    """Prints a line for the user on standard error, which leaves standard output to the results."""
    print(printable(message), file=sys.stderr, flush=True)


def print_report(report: Report) -> None:
    from rich.console import Console

    write_report(report, Console(width=None if sys.stdout.isatty() else PAGE_WIDTH))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2), flush=True)


def _is_a_terminal() -> bool:
    return bool(sys.__stderr__ and sys.__stderr__.isatty())


class Terminal(Listener):
    """The command line's listener. It shows progress as a bar in a terminal, and as occasional lines elsewhere."""

    def __init__(self) -> None:
        self.bar = TerminalBar()
        self._told_at = time.monotonic()
        self._quarter = 0
        self._begun = False
        self._unit = ""

    def note(self, message: str) -> None:
        tell(message)

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        tell(f"warning: {message}")
        for line in excerpt:
            tell(f"  {line}")

    def progress(self, progress: Progress) -> None:
        if _is_a_terminal():
            self.bar.update(progress)
            return
        if progress.unit != self._unit:
            self._unit, self._quarter, self._begun = progress.unit, 0, False
        quarter = 4 * progress.done // max(1, progress.total)
        is_due = quarter > self._quarter or time.monotonic() - self._told_at > LINE_SECONDS
        if is_due or (progress.detail and not self._begun):
            self._begun = True
            self._quarter, self._told_at = quarter, time.monotonic()
            tell(str(progress))


@contextlib.contextmanager
def listening() -> Iterator[Terminal]:
    """Yields a Terminal listener, and redirects standard output to standard error until the block ends."""
    terminal = Terminal()
    if _is_a_terminal():
        terminal.bar.expect_work()
    with contextlib.closing(terminal.bar), contextlib.redirect_stdout(sys.stderr):
        yield terminal
