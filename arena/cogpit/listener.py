"""How the core, which prints nothing, tells its caller what is going on."""

from collections.abc import Sequence
from typing import NamedTuple


class Progress(NamedTuple):
    done: int
    total: int
    # What is counted, in the plural.
    unit: str
    detail: str = ""
    # What holds the work up, or "". The detail says that too.
    waiting_for: str = ""

    def __str__(self) -> str:
        return f"{self.done} of {self.total} {self.unit}" + (f", {self.detail}" if self.detail else "")


class Listener:
    """Receives the messages and progress of a match, a league or other long job. This base class ignores them."""

    # A message may hold a player's text, so make it printable before showing it.
    def note(self, message: str) -> None:
        """Reports something that the user needs to know now, such as a link."""

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        """Reports something that is probably not what the user meant. `excerpt` has any log lines that show it."""

    def stress(self, message: str) -> None:
        """Reports a problem that the returned result also states, in case the caller never prints that result."""

    def progress(self, progress: Progress) -> None: ...


NOBODY = Listener()


class Prefixed(Listener):
    """A listener that passes on only warnings, each with a name before it that says whose it is."""

    def __init__(self, name: str, listener: Listener) -> None:
        self._name = name
        self._listener = listener

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        self._listener.warn(f"{self._name}: {message}", excerpt)
