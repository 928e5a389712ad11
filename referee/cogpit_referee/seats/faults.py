"""What can be wrong with a player's process, or with its use of the protocol."""

from enum import StrEnum, auto


class Fault(StrEnum):
    # Nothing answered within connect_timeout.
    NEVER_CAME = auto()
    NOT_READY = auto()
    REFUSED = auto()
    WRONG_VERSION = auto()
    EXITED = auto()
    OUT_OF_MEMORY = auto()
    # A flood, a second answer, or a message that is no answer.
    STRAY_MESSAGE = auto()
    WRONG_ID = auto()
    WRONG_ACTION = auto()
    LONG_MESSAGE = auto()
    LONG_LOG = auto()
    # A JSON-lines program answered no ask in time.
    SILENT = auto()
    TOO_MANY_CALLS = auto()
    OVER_ALLOWANCE = auto()
