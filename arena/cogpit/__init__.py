"""An arena where prompts, scripts, container images and people play multi-agent games.

Its functions do what the commands of those names do, and return the results. `load` opens stored ones,
and `text_env` makes one seat into an environment for training.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cogpit.api import compare, explain, improve, load, play, run_cases, run_league, run_study, text_env
    from cogpit.coaching.cases.asking import CaseResults
    from cogpit.coaching.explain import Explanation
    from cogpit.coaching.improving.result import Improvement
    from cogpit.reports.shown import DryRun
    from cogpit.results import LeagueResult, MatchResult, Result, StudyResult
    from cogpit_referee.mistakes import Mistake

__all__ = [
    "CaseResults",
    "DryRun",
    "Explanation",
    "Improvement",
    "LeagueResult",
    "MatchResult",
    "Mistake",
    "Result",
    "StudyResult",
    "compare",
    "explain",
    "improve",
    "load",
    "play",
    "run_cases",
    "run_league",
    "run_study",
    "text_env",
]


def __getattr__(name: str) -> object:
    """Imports the library on first use, so that `cogpit --help` stays quick."""
    if name not in __all__:
        raise AttributeError(f"module 'cogpit' has no attribute {name!r}")

    from cogpit import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
