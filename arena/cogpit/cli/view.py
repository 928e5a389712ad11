"""`cogpit view`."""

import sys
import webbrowser
from pathlib import Path

from cogpit.blocking import run_blocking
from cogpit.cli.terminal import tell
from cogpit.league.reports import RATED_AMONG_RIVALS, league_page
from cogpit.league.run import reopen
from cogpit.league.store import match_folder
from cogpit.results.stored import is_league, open_match
from cogpit.viewer.browsing import browse
from cogpit.viewer.pages import replay_page


def view(folder: Path, listen: str | None) -> None:
    matches = {}
    if is_league(folder):
        table = reopen(folder).table
        front = league_page(table)
        played = {score.match for each in table.standings for score in each.scores + each.among_rivals}
        played |= {each.health.match_to_look_at for each in table.standings}
        matches = {match: match_folder(folder, match) for match in played if match}
        if table.schedule.is_rated_among_rivals:
            tell(f"warning: {RATED_AMONG_RIVALS}")
    else:
        replay = open_match(folder)
        if replay.results is None:
            tell(f"warning: {replay.describe_cut()}")
        front = replay_page(replay)
    run_blocking(browse(front, matches, listen, _announce))


def _announce(link: str) -> None:
    print(link, flush=True)
    tell("Open that link. Ctrl-C stops serving it.")
    if sys.stdout.isatty():
        webbrowser.open(link)
