"""Progress bars for a terminal and a notebook, and the listener through which the library shows them."""

import contextlib
import sys
import threading
import time
import warnings
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from cogpit.formatting import printable
from cogpit.listener import Listener, Progress

if TYPE_CHECKING:
    from rich import progress


REDRAW_SECONDS = 0.2
SILENT_SECONDS = 1.5


class TerminalBar:
    """A progress bar on standard error. It is erased when it is closed."""

    def __init__(self) -> None:
        self._bar: progress.Progress | None = None
        self._lock = threading.Lock()
        self._timer = threading.Timer(SILENT_SECONDS, self._show, [None])
        self._timer.daemon = True

    def expect_work(self) -> None:
        """Makes the bar appear after a moment even without an update, so that the user sees that work goes on."""
        self._timer.start()

    def update(self, now: Progress) -> None:
        self._timer.cancel()
        self._show(now)

    def _show(self, now: Progress | None) -> None:
        with self._lock:
            if now is None and self._timer.finished.is_set():
                return
            if self._bar is None:
                self._bar = _new_bar()
                self._task = self._bar.add_task("", total=None, count="working")
                self._bar.start()
            if now:
                count, detail = f"{now.done}/{now.total} {now.unit}", printable(now.detail)
                self._bar.update(
                    self._task, completed=now.done, total=now.total, description=detail, count=count
                )

    def close(self) -> None:
        self._timer.cancel()
        with self._lock:
            if self._bar:
                self._bar.stop()


def _new_bar() -> "progress.Progress":
    from rich import console, progress, table

    return progress.Progress(
        progress.BarColumn(16),
        "{task.fields[count]}",
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False, table_column=table.Column(overflow="fold")),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )


class Display(Listener):
    """The library's default listener. It issues Python warnings, and draws a bar in a notebook or a terminal."""

    def __init__(self, *, progress: bool) -> None:
        self._bar: _NotebookBar | TerminalBar | None = None
        if progress and _in_notebook():
            self._bar = _NotebookBar()
        elif progress and sys.stderr.isatty():
            self._bar = TerminalBar()
            self._bar.expect_work()

    def note(self, message: str) -> None:
        sys.stderr.write(printable(message) + "\n")

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        # Unlike `warnings.warn`, this shows a warning again when it holds for another match too.
        text = "\n  ".join(map(printable, [message, *excerpt]))
        warnings.warn_explicit(text, UserWarning, "cogpit", 0, "cogpit")

    def stress(self, message: str) -> None:
        self.warn(message)

    def progress(self, progress: Progress) -> None:
        if self._bar:
            self._bar.update(progress)

    def close(self) -> None:
        if self._bar:
            self._bar.close()


def _in_notebook() -> bool:
    ipython: Any = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _NotebookBar:
    """A progress bar for a notebook. It is plain HTML that is redrawn in place, so it needs no widgets."""

    def __init__(self) -> None:
        self._handle: Any = sys.modules["IPython"].display.DisplayHandle()
        self._drawn_at: float | None = None
        self._latest: Progress | None = None

    def update(self, now: Progress) -> None:
        self._latest = now
        if self._drawn_at is None or time.monotonic() - self._drawn_at >= REDRAW_SECONDS:
            self._draw(now)

    def close(self) -> None:
        if self._latest:
            self._draw(self._latest)

    def _draw(self, now: Progress) -> None:
        text = printable(now)
        bar = f'<progress value="{now.done}" max="{now.total}"></progress>'
        html = f'{bar} <span class="tex2jax_ignore">{escape(text)}</span>'
        draw = self._handle.display if self._drawn_at is None else self._handle.update
        draw({"text/html": html, "text/plain": text}, raw=True)
        self._drawn_at = time.monotonic()


def listener_for(progress: bool | Listener) -> contextlib.AbstractContextManager[Listener]:
    """Returns a context manager that yields `progress` if it is a Listener, or else a Display with or without a bar."""
    if isinstance(progress, Listener):
        return contextlib.nullcontext(progress)
    return contextlib.closing(Display(progress=progress))
