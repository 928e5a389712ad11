"""Finds how two versions of a prompt differ, word by word."""

import difflib
import re

from cogpit.formatting import counted
from cogpit_referee.replies import cut, in_quotes

# A summary lists at most this many changes, and quotes at most this many characters of each.
CHANGES_LISTED, CHANGE_CAP = 3, 60
_WORD = re.compile(r"\s+|\S+")


def edits_between(old: str, new: str) -> list[tuple[str, str]]:
    """Returns the two texts as pairs of stretches, the old and the new. An unchanged stretch has both equal."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    stretches = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [("".join(before[i:j]), "".join(after[k:m])) for _, i, j, k, m in stretches]


def changes_between(old: str, new: str) -> str:
    """Returns the first few changes in one line, or "" if the texts differ only in their spacing."""
    changed = [
        (before, after) for before, after in edits_between(old, new) if before.strip() != after.strip()
    ]
    lines = [_describe(*edit) for edit in changed[:CHANGES_LISTED]]
    if len(changed) > CHANGES_LISTED:
        lines.append(counted(len(changed) - CHANGES_LISTED, "more change"))
    return "; ".join(lines)


def _describe(old: str, new: str) -> str:
    before, after = (in_quotes(cut(text.strip(), CHANGE_CAP)) for text in (old, new))
    if not old.strip():
        return f"added {after}"
    return f"{before} became {after}" if new.strip() else f"removed {before}"
