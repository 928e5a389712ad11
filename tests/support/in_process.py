"""Keeps Cogpit's own players and their matches in the test's process.

This is the only place where tests change how Cogpit chooses between this process and another.
"""

import math

from cogpit.match.plan import MatchPlan

# It tells a command that the fork server runs to keep its matches in its own process too.
VARIABLE = "COGPIT_TESTS_IN_PROCESS"


def keep_matches_in_process(patch):
    """Single matches behave as with `--in-process`, and no run of built-in players is large enough for workers."""
    patch.setenv(VARIABLE, "1")
    patch.setattr("cogpit.match.plan.MatchPlan", _plan_in_process)
    patch.setattr("cogpit.engine.engine.FEW_TURNS", math.inf)
    patch.setattr("cogpit.engine.mapping.SECONDS_PER_WORKER", math.inf)


def _plan_in_process(**fields):
    return MatchPlan(**fields | {"in_process": True})
