"""Why a run ends before its matches do, when that is no Mistake of the user's."""


class Stopped(Exception):
    """The run cannot go on for now. The message says why, and what to do."""


class OutOfBudget(Stopped):
    """It has reached a limit that the user set, which the flag names."""

    def __init__(self, flag: str) -> None:
        super().__init__(f"it reached {flag}; run it again with a higher one to go on")


class Crash(Exception):
    """A bug in a worker, such as in a game's rules. The message is its traceback."""
