"""How the core, which prints nothing, tells its caller what is going on."""

from collections.abc import Sequence
from typing import NamedTuple


class Progress(NamedTuple):
    done: int
    total: int
    # What is counted, in the plural.
    unit: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.done} of {self.total} {self.unit}" + (f", {self.detail}" if self.detail else "")


class Listener:
    """This one hears nothing. A message may hold a player's text, so make it printable before showing it."""

    def note(self, message: str) -> None:
        """Something that the user needs to know now, such as a link."""

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        """Something that is probably not what the user meant, with any lines of a log that show it."""

    def stress(self, message: str) -> None:
        """Something that the result's report says too, and that a script which never prints it must not miss."""

    def progress(self, progress: Progress) -> None: ...


NOBODY = Listener()


class Prefixed(Listener):
    """Passes warnings on, with a name before each that says whose they are."""

    def __init__(self, name: str, listener: Listener) -> None:
        self._name = name
        self._listener = listener

    def warn(self, message: str, excerpt: Sequence[str] = ()) -> None:
        self._listener.warn(f"{self._name}: {message}", excerpt)
