"""How far a league has come, on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from cogpit.league.store import Store
from cogpit.terminal import dollars, progress_bar, tell

LINE_SECONDS = 10


@contextlib.contextmanager
def progress(total: int, store: Store) -> Iterator[Callable[[], None]]:
    """A bar in a terminal, and a line now and then elsewhere. Gives what to call after each match."""
    began = told = time.monotonic()
    done = 0

    def line() -> None:
        nonlocal told, done
        done += 1
        if time.monotonic() - told > LINE_SECONDS or done == total:
            told = time.monotonic()
            tell(f"{done} of {total} matches, {told - began:.0f} s, {dollars(store.spent())}")

    if not sys.stderr.isatty():
        yield line
        return
    with progress_bar("matches") as bar:
        task = bar.add_task(dollars(store.spent()), total=total)
        yield lambda: bar.update(task, advance=1, description=dollars(store.spent()))
