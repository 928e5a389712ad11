"""Why a run ends before its matches do, when that is no Mistake of the user's."""

import contextlib
import traceback
from collections.abc import Iterator

from cogpit_referee.mistakes import Mistake


class Stopped(Exception):
    """The run cannot go on for now. The message says why, and what to do."""


class OutOfBudget(Stopped):
    """It has reached a limit that the user set, which the flag names."""

    def __init__(self, flag: str) -> None:
        super().__init__(f"it reached {flag}; run it again with a higher limit to continue")


class TurnIsOver(Stopped):
    """It has made way for others that share the machine, and can go on later."""


class Crash(Exception):
    """A bug in a rated match, such as in a game's rules. The message is its traceback."""


@contextlib.contextmanager
def bugs_as_crashes() -> Iterator[None]:
    """An error that a run expects stays itself. Any other takes its traceback along, even to another process."""
    try:
        yield
    except (Mistake, OSError, Crash):
        raise
    except Exception as error:
        raise Crash("".join(traceback.format_exception(error))) from None
