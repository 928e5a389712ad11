"""What is on record of each player whose matches a league holds."""

from typing import NamedTuple

from cogpit.matches.program_files import Files

# The service of a custom player that says it consults no model.
NO_MODEL = "none"
# How the prompts of 0.1 were worded. Its matches stand, and none is added to them.
EARLIER_WORDING = "0.1"


class Mark(NamedTuple):
    """A player, as it was when it last ran under this mark. A fact that is "" or None is unknown.

    The defaults are for a mark of 0.1, which has only the first three.
    """

    fingerprint: str
    service: str | None
    # It stands for the player in the ids of its matches.
    mark: str
    lineage: str = ""
    wording: str = EARLIER_WORDING
    served: str = ""
    label: str = ""
    files: Files | None = None
    # Whether those files were still the same when the run ended.
    kept_its_files: bool = False
    # For a player that can change unseen, all that it has been in.
    lineups: tuple[tuple[str, ...], ...] = ()
