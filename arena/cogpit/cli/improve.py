"""`cogpit improve`."""

from collections.abc import Callable
from pathlib import Path

from cogpit.blocking import run_blocking
from cogpit.cli.results import print_shown
from cogpit.cli.terminal import listening, tell
from cogpit.coaching.improving import run
from cogpit.coaching.improving.budget import Use
from cogpit.coaching.improving.terms import Terms
from cogpit.listener import Listener
from cogpit.reports.result import report_of


def improve(
    read_terms: Callable[[Listener], Terms], budget: Use, out: Path | None, *, dry_run: bool, as_json: bool
) -> bool:
    """Whether it has come to an end, with or without a gain."""
    with listening() as terminal:
        terms = read_terms(terminal)
        improvement = None if dry_run else run_blocking(run.improve(terms, budget, out, terminal))
    if improvement is None:
        print_shown(run.plan(terms, budget, out), as_json)
        return True
    for line in report_of(improvement) if as_json else ():
        if line and isinstance(line, str):
            tell(line)
    if improvement.unfinished:
        tell(f"the improvement is unfinished: {improvement.unfinished}")
    print_shown(improvement, as_json)
    return not improvement.unfinished
