"""A progress bar for a terminal, which the command line and the library both draw."""

from typing import TYPE_CHECKING

from cogpit.formatting import printable
from cogpit.listener import Progress

if TYPE_CHECKING:
    from rich import progress


class TerminalBar:
    """It appears on standard error at its first update, and is wiped when it is closed."""

    def __init__(self) -> None:
        self._bar: progress.Progress | None = None

    def update(self, now: Progress) -> None:
        if self._bar is None:
            self._bar = _new_bar()
            self._task = self._bar.add_task("", unit=now.unit)
            self._bar.start()
        self._bar.update(
            self._task, completed=now.done, total=now.total, description=printable(now.detail), unit=now.unit
        )

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


def _new_bar() -> "progress.Progress":
    from rich import console, progress, table

    return progress.Progress(
        progress.BarColumn(16),
        progress.MofNCompleteColumn(),
        "{task.fields[unit]}",
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False, table_column=table.Column(overflow="fold")),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
