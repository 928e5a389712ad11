"""Plays a match in front of a user."""

from collections.abc import Callable
from dataclasses import replace

from cogpit.matches.plan import MatchPlan, PlayOptions
from cogpit.matches.report import Commentary
from cogpit.matches.run import run_match
from cogpit.matches.seat_kinds import kind_of
from cogpit.viewer.pages import ReplayFile
from cogpit_referee.formats import Results


async def present(
    plan: MatchPlan, options: PlayOptions, report: Callable[[Results], None] = lambda results: None
) -> Results:
    """With its progress told, its `replay.html` written, and any live page or person's page served.

    `report` gets the results at once, though people's pages are served for longer.
    """
    plan = replace(plan, spectators=[*plan.spectators, Commentary(plan.listener), ReplayFile(plan.out)])
    if options.watch or any(kind_of(occupant).person for occupant in plan.occupants):
        # A web server takes longer to import than a scripted match takes to play.
        from cogpit.live import run_live

        return await run_live(plan, options, report)
    report(results := await run_match(plan))
    return results
