"""`cogpit league` and `cogpit compare`."""

from collections.abc import Callable

from cogpit.blocking import run_blocking
from cogpit.cli.results import print_shown
from cogpit.cli.terminal import listening, tell
from cogpit.competition.run import forecast_round, hold_round
from cogpit.formatting import dollars
from cogpit.league.entries import Entries
from cogpit.league.options import LeagueOptions
from cogpit.listener import Listener
from cogpit.reports.result import LeagueResult
from cogpit.reports.standings import caveats


def league(
    read_entries: Callable[[Listener], Entries], options: LeagueOptions, *, dry_run: bool, as_json: bool
) -> bool:
    """Whether every match has a result."""
    options.check()
    with listening() as terminal:
        entries = read_entries(terminal)
        held = None if dry_run else run_blocking(hold_round(entries, options, terminal))
    if held is None:
        print_shown(forecast_round(entries, options, terminal), as_json)
        return True
    tell(f"{dollars(held.spent)} is booked in all. To browse the league: cogpit view {held.folder}")
    tell(f"To see why a player lost: cogpit explain {held.folder}")
    if as_json:
        for note in (*caveats(held.table), *held.advice):
            tell(note)
    if held.unfinished:
        tell(f"the league is unfinished: {held.unfinished}")
    print_shown(LeagueResult(held), as_json)
    return not held.unfinished
