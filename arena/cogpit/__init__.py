"""An arena where prompts, scripts, container images and people play multi-agent games.

Its functions do what the commands of those names do, and return the results. `load` opens stored ones,
and `text_env` makes one seat into an environment for training.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cogpit.api import (
        Mistake,
        compare,
        explain,
        improve,
        load,
        play,
        run_cases,
        run_league,
        run_study,
        text_env,
    )

__all__ = [
    "Mistake",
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
