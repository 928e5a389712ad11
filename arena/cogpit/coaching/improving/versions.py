"""The versions of the orders, how each scored in the search, and how it differs from its parent."""

import difflib
import re
from dataclasses import dataclass, field
from statistics import fmean

from cogpit.coaching.improving.trials import Played
from cogpit.formatting import counted
from cogpit.store import SearchRecord
from cogpit_referee.replies import cut, in_quotes
from cogpit_referee.seats.seat import Occupant

# A line on what has changed has so many changes at most, and so many characters of each.
CHANGES_TOLD, CHANGE_CAP = 3, 60
_WORD = re.compile(r"\s+|\S+")


@dataclass
class Version:
    # The original is 0.
    number: int
    player: Occupant
    parent: "Version | None"
    # By the index of a place: its match there, and the score that counts for it, less the reference's.
    played: dict[int, Played] = field(default_factory=dict)
    leads: dict[int, float] = field(default_factory=dict)

    @property
    def orders(self) -> str:
        return self.player.standing_orders

    @property
    def lead(self) -> float:
        return fmean(self.leads.values())

    @property
    def gain(self) -> float:
        """Over its parent, in the places that it has played."""
        parent = self.parent or self
        return fmean(lead - parent.leads[place] for place, lead in self.leads.items())

    @property
    def was_dropped(self) -> bool:
        """Whether it has played fewer places than its parent."""
        return self.parent is not None and len(self.leads) < len(self.parent.leads)

    def edits(self) -> list[tuple[str, str]]:
        """Stretch by stretch, its parent's text and its own. Where the two are equal, nothing has changed."""
        old, new = (_WORD.findall(each.orders) for each in (self.parent or self, self))
        stretches = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        return [("".join(old[i:j]), "".join(new[k:m])) for _, i, j, k, m in stretches]

    def changes(self) -> str:
        def told(old: str, new: str) -> str:
            before, after = (in_quotes(cut(text.strip(), CHANGE_CAP)) for text in (old, new))
            if not old.strip():
                return f"added {after}"
            return f"{before} became {after}" if new.strip() else f"dropped {before}"

        changed = [(old, new) for old, new in self.edits() if old.strip() != new.strip()]
        lines = [told(*each) for each in changed[:CHANGES_TOLD]]
        if len(changed) > CHANGES_TOLD:
            lines.append(counted(len(changed) - CHANGES_TOLD, "more change"))
        return "; ".join(lines)


def score_that_counts(own: Played, original: Played, record: SearchRecord) -> float:
    """A baseline plays a fallback, so one that the original did not have can never put a version ahead of it."""
    excused = original.fallbacks if record.excuses_shared_fallbacks else frozenset()
    return min(own.seat.score, original.seat.score) if own.fallbacks - excused else own.seat.score
