"""Plays one match for `play` and `fork`, with progress, a replay page and any live pages."""

import os
import shlex
from collections.abc import Callable
from dataclasses import replace

from cogpit.match.plan import MatchPlan, PlayOptions
from cogpit.match.run import Commentary, run_match
from cogpit.players.kinds import kind_of
from cogpit.recent import note_latest_run
from cogpit.web.pages import ReplayFile
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.formats import Results


async def present(
    plan: MatchPlan, options: PlayOptions, report: Callable[[Results], None] = lambda results: None
) -> Results:
    """Plays the match and returns its results. It reports progress, writes `replay.html`, and serves any live pages.

    `report` is called with the results as soon as the match ends, although people's pages may be served for longer.
    """
    if os.path.lexists(plan.out):
        # Most matches get a new folder, and need not wait for the store to be imported.
        from cogpit.runs.folder import Kind, require_kind

        require_kind(plan.out, Kind.MATCH)
    note_latest_run(plan.out)
    commentary = Commentary(plan.listener)
    plan = replace(plan, spectators=[*plan.spectators, commentary, ReplayFile(plan.out)])
    if (
        options.watch
        or options.offers_watching
        or any(kind_of(occupant).person for occupant in plan.occupants)
    ):
        # A web server takes longer to import than a scripted match takes to play.
        from cogpit.classroom.live import run_live

        return await run_live(plan, options, report)
    try:
        results = await run_match(plan)
    except Mistake as mistake:
        if not commentary.turns_played:
            raise
        go_on = f"cogpit fork {shlex.quote(str(plan.out))} --at {commentary.turns_played}"
        raise Mistake(f"{mistake}. To keep the turns that were played, continue with: {go_on}") from None
    report(results)
    return results
